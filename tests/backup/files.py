"""Reading and altering backup files, with nothing of the product's own reader."""

import hashlib
import json
import sys
import zipfile

from tests.release.test_upgrade import RELEASES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SAMPLE = RELEASES[-1] / "filmroom.backup"


class Backup:
    def __init__(self, path=SAMPLE):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.members.pop("manifest.json"))

    @property
    def files(self):
        return {name: content for name, content in self.members.items() if name.startswith("files/")}

    def rows(self, table):
        lines = zstd.decompress(self.members[f"tables/{table}.jsonl.zst"]).splitlines()
        return [dict(zip(self.manifest["tables"][table]["columns"], json.loads(line), strict=True)) for line in lines]

    def set_rows(self, table, rows):
        self.manifest["tables"][table]["rows"] = len(rows)
        lines = "".join(json.dumps(list(row.values())) + "\n" for row in rows)
        self.put(f"tables/{table}.jsonl.zst", zstd.compress(lines.encode()))

    def put(self, name, content):
        self.members[name], self.manifest["sha256"][name] = content, hashlib.sha256(content).hexdigest()

    def write(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (self.members | {"manifest.json": json.dumps(self.manifest)}).items():
                archive.writestr(name, content)
        return path
