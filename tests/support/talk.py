"""Transcripts with detected speech, for tests of figures, rules and reports."""

from earmark.domain.transcript import Segment, Speaker, Transcript

CHANNELS = {"Agent": 0, "Customer": 1}
ROLES = (Speaker("Agent", "agent"), Speaker("Customer", "customer"))


def said(speaker, start, end, text="Let me look that up.", **more):
    """Make a segment that is all speech. Agent and Customer each have a channel."""
    given = {"channel": CHANNELS.get(speaker), "speech": ((start, end),)} | more
    return Segment(start, end, text, speaker, **given)


def call_of(*segments, duration=None, speakers=ROLES):
    ordered = tuple(sorted(segments, key=lambda segment: segment.start))
    duration = duration or max(segment.end for segment in segments)
    return Transcript("acme", "job_1", "p", "use_1", "en", duration, ordered, speakers=speakers)
