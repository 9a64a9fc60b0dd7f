from pathlib import PurePath

import pytest

from earmark.domain.errors import InvalidRequest
from earmark.jobs.legs import Group, Legs


def paired(legs: str, *names: str) -> list[Group[str]]:
    return Legs.parse(legs).pair(names, PurePath)


@pytest.mark.parametrize(
    ("legs", "names", "call"),
    [
        ("in,out", ["1767603600.17-in.wav", "1767603600.17-out.wav"], "1767603600.17"),
        ("in,out", ["1767603600.17-in", "1767603600.17-out"], "1767603600.17"),
        ("-in, -out", ["day/X-IN.WAV", "day/x_out.gsm"], "day/X"),
        ("_r,_t", ["X_r.sln", "X_t.ulaw"], "X"),
        ("RX,TX", ["1042rx.wav", "1042tx.wav"], "1042"),
        ("a,b", ["callA.wav", "callB.wav"], "call"),
        ("in,out", ["17/in.wav", "17/out.wav"], "17/call"),
        ("leg,b-leg", ["X - leg.wav", "X - b-leg.wav"], "X"),
        ("1,2,3", ["X.1.wav", "X.2.wav", "X.3.wav"], "X"),
    ],
)
def test_legs_are_paired_in_the_order_of_their_suffixes(
    legs: str, names: list[str], call: str
) -> None:
    assert paired(legs, *reversed(names)) == [Group(PurePath(call), tuple(names))]


@pytest.mark.parametrize(
    ("legs", "names"),
    [("in,out", ["login.wav", "logout.wav"]), ("1,2", ["11.wav", "12.wav"]), ("a,b", ["f3a.wav"])],
)
def test_a_name_that_only_ends_like_a_leg_is_none(legs: str, names: list[str]) -> None:
    assert paired(legs, *names) == [Group(PurePath(name), (name,)) for name in names]


def test_legs_in_different_folders_have_no_partner() -> None:
    groups = paired("in,out", "a/X-in.wav", "b/X-out.wav")

    assert [(group.name.name, group.missing) for group in groups] == [
        ("X-in.wav", ("out",)),
        ("X-out.wav", ("in",)),
    ]


def test_a_mixed_file_is_set_aside_only_beside_all_the_legs() -> None:
    whole, half, other = paired("r,t", "X.wav", "X-r.wav", "X-t.wav", "Y-r.wav", "Y.wav")

    assert (whole.items, whole.mixed) == (("X-r.wav", "X-t.wav"), ("X.wav",))
    assert (half.items, half.mixed, other.items) == (("Y-r.wav",), (), ("Y.wav",))


def test_two_candidates_for_a_leg_are_both_named() -> None:
    (group,) = paired("in,out", "X-in.wav", "X-in.gsm", "X-out.wav")

    assert group.refusal
    assert "Both X-in.wav and X-in.gsm" in group.refusal.message


@pytest.mark.parametrize("legs", ["", "in", "in,IN", "in,-", "a/b,c", "1,2,3,4,5,6,7,8,9"])
def test_wrong_suffixes_are_refused(legs: str) -> None:
    with pytest.raises(InvalidRequest, match="such as in,out"):
        Legs.parse(legs)
