import os
import sys

import pytest

from earmark.models import hardware

GIB = 2**30


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Lays out cgroup files on a machine with eight cores and 16 GiB."""
    monkeypatch.setattr(hardware, "ROOT", tmp_path)
    monkeypatch.setattr(hardware, "_physical_memory", lambda: 16 * GIB)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)

    def lay_out(membership, files):
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in {"proc/self/cgroup": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return lay_out


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 8),
        # Docker names the host's group, but mounts it at the root.
        ("2:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": 40, "cpu/cpu.cfs_period_us": 10}, 4),
    ],
)
def test_cores_follow_the_tightest_quota(machine, membership, files, cores):
    machine(membership, files)

    assert hardware.usable_cores() == cores


@pytest.mark.parametrize(
    ("membership", "files", "gib"),
    [
        ("0::/", {"memory.max": "max"}, 16),
        ("0::/pod/box", {"pod/memory.max": 2 * GIB, "pod/box/memory.max": 4 * GIB}, 2),
        ("4:memory:/box", {"memory/box/memory.limit_in_bytes": 3 * GIB}, 3),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 16),
    ],
)
def test_memory_follows_the_tightest_limit(machine, membership, files, gib):
    machine(membership, files)

    assert hardware.usable_memory() == gib * GIB


def test_machine_without_cgroups_is_used_whole(machine):
    assert (hardware.usable_cores(), hardware.usable_memory()) == (8, 16 * GIB)


@pytest.mark.skipif(sys.platform != "linux", reason="affinity is Linux's")
def test_cores_follow_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert hardware.usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("cpuinfo", "found"),
    [
        ("flags\t: avx2 avx512f avx512_vnni bmi2", True),
        ("flags\t: avx2 avx_vnni", True),
        ("flags\t: avx2 avx512f avx512_4vnniw", False),
        ("Features\t: fp asimd asimddp i8mm", False),
        (None, False),
    ],
    ids=["AVX-512", "AVX", "older x86", "ARM", "not Linux"],
)
def test_vnni_is_used_only_where_the_processor_lists_it(machine, tmp_path, cpuinfo, found):
    machine("0::/", {})
    if cpuinfo:
        (tmp_path / "proc/cpuinfo").write_text(cpuinfo)

    assert hardware.has_vnni() is found
