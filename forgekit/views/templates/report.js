const specs = JSON.parse(document.getElementById("specs").textContent);

function showRun(id) {
  const run = document.getElementById(`run-${id}`);
  if (!run) return;
  run.hidden = false;
  run.open = run.parentElement.open = true;
  history.pushState(null, "", `#${run.id}`);  // Back returns to the chart
  run.scrollIntoView();
}

// ast: true interprets Vega's expressions, which the page's policy would not let it compile.
const options = { actions: false, ast: true, renderer: "svg" };
Promise.all([...document.querySelectorAll(".chart")].map(async (place) => {
  const { view } = await vegaEmbed(place, specs[place.dataset.spec], options);
  view.addEventListener("click", (_, item) => showRun(item?.datum?.run_id));
})).then(() => { document.body.dataset.drawn = "all"; });

document.getElementById("find")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const run of document.querySelectorAll("details.run")) {
    run.hidden = !run.firstElementChild.textContent.toLowerCase().includes(wanted);
    if (wanted && !run.hidden) run.parentElement.open = true;
  }
});
