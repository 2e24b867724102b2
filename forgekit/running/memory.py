"""All that is known before a model is called: the folder's runs and their replies first, then the cache."""

from collections.abc import Sequence
from functools import lru_cache

from forgekit.models.panel import Member
from forgekit.prompts import Prompts
from forgekit.running.cache import Cache
from forgekit.running.folder import Damaged, Folder, read_stored
from forgekit.running.jobs import Job
from forgekit.running.stored import Answer, Call, RunFile, Status


class Memory:
    def __init__(self, folder: Folder, cache: Cache, jobs: Sequence[Job]) -> None:
        self.folder, self.cache = folder, cache
        self.before = folder.opening_manifest()
        self.manifest = folder.manifest_with(jobs, self.before)
        # By name, the models that have ever answered, and those that their service turned away just now.
        self.heard: set[str] = set()
        self.refused: set[str] = set()
        self.status: dict[str, Status] = {}
        self.damaged: set[str] = set()
        self.doubtful_usd: dict[str, float] = {}
        # Keys whose cost a run of this folder already carries, and keys answered during this invocation.
        self.booked: set[str] = set()
        self.fresh: set[str] = set()
        self._payers = set(folder.payers())
        # For each key, the name of a run file that holds its reply.
        self._holder: dict[str, str] = {}
        self._copies: set[str] = set()
        self._prompts: dict[Member, Prompts] = {}
        self.calls_of = lru_cache(maxsize=256)(self._calls_of)
        for path in folder.run_paths():
            try:
                run = read_stored(path, RunFile)
            except Damaged:
                self.damaged.add(path.stem)
            else:
                if run.run_id == path.stem:
                    self._index(run)
                else:
                    # A sync service's conflict copy is no run, but it may hold replies that nothing else does.
                    self._copies.add(path.stem)
                    for call in run.calls:
                        self._holder.setdefault(call.key, path.stem)

    def _index(self, run: RunFile) -> None:
        self.status[run.run_id] = run.status
        self.doubtful_usd[run.run_id] = run.doubtful_usd
        self.heard.update(call.model for call in run.calls)
        self._holder.update((call.key, run.run_id) for call in run.calls)
        self.booked.update(call.key for call in run.calls if not call.cached)

    def _calls_of(self, run_id: str) -> dict[str, Call]:
        if run_id not in self.status and run_id not in self._copies:
            return {}
        return {call.key: call for call in self.folder.read(run_id).calls}

    def finished(self, job: Job) -> bool:
        return self.status.get(job.run_id) in ("done", "declined")

    def unproven(self, job: Job) -> set[str]:
        """The models of a new run that have never answered, and so may be misspelt."""
        return set() if job.run_id in self.before.planned else job.model_names - self.heard

    def prompts(self, member: Member) -> Prompts:
        if member not in self._prompts:
            self._prompts[member] = self.manifest.wording(member.card)
        return self._prompts[member]

    def find(self, key: str, member: Member) -> Answer | None:
        if member.card.simulated:
            return None
        held = self.calls_of(self._holder[key])[key] if key in self._holder else None
        if held and key in self.booked:
            return held
        # The run that carried its cost may be damaged, and then only the cache knows who paid.
        paid = self.cache.get(key)
        if paid and paid.payer in self._payers:
            paid = paid.model_copy(update={"payer": self.manifest.study_id})
        return paid if paid and (held is None or held.reply == paid.reply) else held

    def save(self, run: RunFile) -> None:
        if run.run_id in self.damaged:
            path = self.folder.run_path(run.run_id)
            path.replace(path.with_suffix(".damaged"))
            self.damaged.remove(run.run_id)
        self.folder.write(run)
        self.status[run.run_id] = run.status
