"""Loaded by the Pythons that run modules in tests. Compiling a module's payload anew is half of what a call costs."""

import _imp
import contextlib
import marshal
import os
import sys
import zipimport
import zlib

DIRECTORY = os.environ.get("LAB_BYTECODE", "/var/cache/lab-bytecode")
compile_source = zipimport._compile_source


def cached(pathname, source):
    key = (sys.hexversion, os.geteuid(), len(source), zlib.crc32(source), zlib.adler32(source))
    path = os.path.join(DIRECTORY, "-".join(map(str, key)))
    with contextlib.suppress(OSError, EOFError, ValueError), open(path, "rb") as stream:
        code = marshal.loads(stream.read())
        _imp._fix_co_filename(code, pathname)
        return code
    code = compile_source(pathname, source)
    with contextlib.suppress(OSError):
        with open(f"{path}.{os.getpid()}", "wb") as stream:
            marshal.dump(code, stream)
        os.replace(stream.name, path)
    return code


zipimport._compile_source = cached
