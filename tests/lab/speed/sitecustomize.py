"""Loaded by every Python in a guest. Compiling a module's payload anew is most of what a call costs under emulation."""

import _imp
import contextlib
import marshal
import os
import zipimport
import zlib

compile_source = zipimport._compile_source


def cached(pathname, source):
    path = f"/var/cache/lab-bytecode/{os.geteuid()}-{len(source)}-{zlib.crc32(source)}-{zlib.adler32(source)}"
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
