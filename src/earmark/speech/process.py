"""Variables that must be set before an inference process starts. Imports nothing heavy."""

_GIGABYTE = 1 << 30


def inference_environment(threads: int) -> dict[str, str]:
    return {
        "OMP_NUM_THREADS": str(threads),
        # NumPy's share of the work is small, and its idle threads would spin beside the model's.
        "OPENBLAS_NUM_THREADS": "1",
        "TOKENIZERS_PARALLELISM": "false",
        # Every encoder layer frees and allocates large buffers. By default glibc returns each to
        # the kernel, and the next layer pays for the page faults. Other allocators ignore these.
        "MALLOC_ARENA_MAX": "1",
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(2 * _GIGABYTE),
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # Huge pages: fewer faults still.
    }
