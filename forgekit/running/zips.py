"""A study that was sent as a zip."""

import zlib
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from forgekit.errors import InputError

_MOST_BYTES = 4 * 10**9


def unpack(path: Path, scratch: Path) -> Path:
    """Copy out the files of the one study in the zip, at whatever depth it lies, and return their folder."""
    try:
        with ZipFile(path) as archive:
            # Windows PowerShell writes its own separator.
            files = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist()}
            roots = [name.parent for name in files if name.name == "study.json"]
            # A calibration keeps each check for drift as a study folder inside its own.
            roots = [root for root in roots if root.parent.name != "drift" or root.parent.parent not in roots]
            if len(roots) != 1:
                raise InputError(f"{path} holds {len(roots)} study folders. Give a zip of exactly one.")
            places = {roots[0] / folder: scratch / folder for folder in ("", "runs", "batches")}
            wanted = {name: entry for name, entry in files.items() if name.parent in places and name.suffix == ".json"}
            if sum(entry.file_size for entry in wanted.values()) > _MOST_BYTES:
                raise InputError(f"{path} unpacks to more than {_MOST_BYTES // 10**9} GB. Unzip it yourself.")
            for name, entry in wanted.items():
                places[name.parent].mkdir(exist_ok=True)
                (places[name.parent] / name.name).write_bytes(archive.read(entry))
    except (BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path} cannot be unzipped: {error}. Ask for it again, with no password.") from None
    return scratch
