"""The CPU, memory and GPU that this process may use, including container limits."""

import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from earmark.domain.errors import ModelUnavailable

ROOT = Path("/")

if sys.platform == "win32":
    _DRIVER, _CUBLAS, _LIBRARY_PATH = "nvcuda.dll", "cublas64_12.dll", "PATH"
else:
    _DRIVER, _CUBLAS, _LIBRARY_PATH = "libcuda.so.1", "libcublas.so.12", "LD_LIBRARY_PATH"


def usable_cores() -> int:
    """Count the cores allowed by CPU affinity and by container quotas."""
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    # Rounded down: threads beyond the quota are throttled, and the others then wait for them.
    return max(1, min([cores, *map(int, _cpu_quotas())]))


def usable_memory() -> int:
    """Return the bytes of physical memory, or the container's limit if that is lower."""
    limits = (
        limit
        for group in _cgroups("memory")
        for limit in _numbers(group / "memory.max", group / "memory.limit_in_bytes")
    )
    return min([_physical_memory(), *limits])


def has_cuda() -> bool:
    """Return whether a model can run on CUDA."""
    return has_cuda_device() and _has_cublas()


def check_device(device: str) -> str | None:
    """Raise if `cuda` cannot be used. If `auto` has to leave a GPU unused, return the reason."""
    if device == "cpu" or has_cuda():
        return None
    no_cublas = f"cuBLAS for CUDA 12 ({_CUBLAS}) cannot be loaded"
    remedy = f"Install it and add its folder to {_LIBRARY_PATH}, or set EARMARK_DEVICE=cpu."
    if device == "cuda":
        no_gpu = "no CUDA device is visible. It needs an NVIDIA GPU and its driver."
        cause = f"{no_cublas}. {remedy}" if has_cuda_device() else no_gpu
        raise ModelUnavailable(f"EARMARK_DEVICE is cuda, but {cause}")
    return f"Using the CPU and not the GPU: {no_cublas}. {remedy}" if has_cuda_device() else None


@functools.cache
def has_cuda_device() -> bool:
    """Return whether a CUDA device is visible. Without an NVIDIA driver this imports nothing."""
    if not _loads(_DRIVER):
        return False
    import ctranslate2

    return bool(ctranslate2.get_cuda_device_count())


def has_vnni() -> bool:
    """Return whether the CPU has the VNNI int8 instructions. This is known only on Linux."""
    return not {"avx512_vnni", "avx_vnni"}.isdisjoint(cpu_flags())


def cpu_flags() -> set[str]:
    """Return Linux's names for the CPU's features, among other words. Elsewhere it is empty."""
    return set(_read(ROOT / "proc/cpuinfo").split())


@functools.cache
def _has_cublas() -> bool:
    """Look where CTranslate2 will, at its first matrix product. It needs no cuDNN."""
    import ctranslate2

    if sys.platform == "win32":
        folder = Path(os.environ.get("CUDA_PATH", ""), "bin").absolute()
    else:
        folder = Path(ctranslate2.__file__).parent.with_name("ctranslate2.libs")
    return _loads(str(folder / _CUBLAS)) or _loads(_CUBLAS)


def _loads(library: str) -> bool:
    # By default Python leaves PATH out of the search on Windows, but CTranslate2 does not.
    mode = None if Path(library).is_absolute() else 0
    try:
        ctypes.CDLL(library, winmode=mode)
    except OSError:
        return False
    return True


def _cpu_quotas() -> Iterator[float]:
    for group in _cgroups("cpu"):
        match _numbers(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                yield quota / period


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield this process's cgroups (v1 and v2) and their ancestors, which may all set limits."""
    for line in _read(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = ROOT / "sys/fs/cgroup" / (controller if controllers else "")
            group = Path(path.lstrip("/"))
            yield from (mount / level for level in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """Read the numbers in these files, skipping "max" and -1, which mean no limit."""
    return [int(word) for file in files for word in _read(file).split() if word.isdigit()]


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""


def _physical_memory() -> int:
    if sys.platform == "win32":
        # MEMORYSTATUSEX: its own size comes first, and the total is the second 64-bit word.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
