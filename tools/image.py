"""usage: python3 tools/image.py STATIC_FILE VERSION

Writes STATIC_FILE.oci.tar, an image in the layout of the OCI's image-spec. The same input gives the
same bytes.
"""

import gzip
import hashlib
import io
import json
import sys
import tarfile
from pathlib import Path, PurePosixPath

PROGRAM = "usr/bin/syscall-split"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
TYPES = "application/vnd.oci.image"

# For `top`. Every runtime sets TERM to this for a container with a terminal.
TERMINFO = "terminfo/x/xterm"
TERMINFO_FOLDERS = ("/lib", "/usr/share")

Json = dict[str, object]


def tar(files: dict[str, bytes]) -> bytes:
    output = io.BytesIO()
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents} - {"."}
    with tarfile.open(fileobj=output, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in sorted({*folders, *files}):
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            entry.mode = 0o755 if name in folders or name == PROGRAM else 0o644
            entry.size = len(files.get(name, b""))
            archive.addfile(entry, io.BytesIO(files.get(name, b"")))
    return output.getvalue()


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def encoded(document: Json) -> bytes:
    return json.dumps(document).encode()


def image(program: Path, version: str) -> bytes:
    files = {"oci-layout": encoded({"imageLayoutVersion": "1.0.0"})}

    def blob(kind: str, data: bytes) -> Json:
        files[f"blobs/{digest(data).replace(':', '/')}"] = data
        return {"mediaType": f"{TYPES}.{kind}", "digest": digest(data), "size": len(data)}

    terminfo = next(path for top in TERMINFO_FOLDERS if (path := Path(top, TERMINFO)).exists())
    layer = tar({PROGRAM: program.read_bytes(), f"usr/share/{TERMINFO}": terminfo.read_bytes()})
    platform: Json = {"architecture": ARCHITECTURES[program.name.rpartition("-")[2]], "os": "linux"}
    config = platform | {
        "config": {"Entrypoint": [f"/{PROGRAM}"], "Env": ["PATH=/usr/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
    }
    manifest: Json = {
        "schemaVersion": 2,
        "mediaType": f"{TYPES}.manifest.v1+json",
        "config": blob("config.v1+json", encoded(config)),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer, mtime=0))],
    }
    # Podman goes by the first, and Docker and containerd by the second.
    keys = ("org.opencontainers.image.ref.name", "io.containerd.image.name")
    names = dict.fromkeys(keys, f"localhost/syscall-split:{version}")
    entry = blob("manifest.v1+json", encoded(manifest)) | {"platform": platform}
    index: Json = {"schemaVersion": 2, "manifests": [entry | {"annotations": names}]}
    return tar(files | {"index.json": encoded(index)})


if __name__ == "__main__":
    Path(f"{sys.argv[1]}.oci.tar").write_bytes(image(Path(sys.argv[1]), sys.argv[2]))
