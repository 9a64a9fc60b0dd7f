"""The English wordings of a request, a result and a promise. All are matched in lower case."""

import re


def _any(listed: str) -> str:
    """Make a group of alternatives, which spaces separate. An underscore stands for a space."""
    return f"(?:{'|'.join(listed.split())})".replace("_", " ")


def _cue(*wordings: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'])(?:{'|'.join(wordings)})(?![\w'])")


_ADVERBS = _any("""
    just now also already then definitely certainly actually personally happily gladly successfully
    still all both go_ahead_and gone_ahead_and went_ahead_and uh um
""")
_GAP = rf",? (?:{_ADVERBS},? )*+"
_WILL = _any("'ll _will _shall (?:'m|'re|'s|_am|_are|_is)_(?:going_to|gonna)")
_WE_WILL = rf"(?:i|we){_WILL}{_GAP}"
# What a company does for a customer.
_SERVE = _any(r"""
    send post mail e-?mail text ship dispatch deliver forward resend refund reimburse repay credit
    waive cover replace exchange repair fix book rebook reserve schedule reschedule arrange order
    issue process raise open reopen escalate chase investigate update cancel remove add apply
    activate block freeze reset change move switch upgrade extend collect notify contact reverse
    take_(?:\w+_)?off knock look_into follow_up get_back_to_you let_you_know make_sure set_up sort
    (?:call|ring|phone)_(?:you|back) give_you be_in_touch be_sending pass_(?:\w+_){1,2}(?:on|to)
    put_(?!you_(?:on_(?:a_\w+_)?hold|through))\w+ (?:have|get)_(?:someone|somebody|an?|that|it|this)
""")
_SERVED = _any("""
    sent posted mailed e-?mailed texted shipped dispatched delivered forwarded refunded reimbursed
    repaid credited waived replaced exchanged repaired fixed booked rebooked reserved scheduled
    rescheduled arranged ordered issued processed raised reopened escalated updated cancell?ed
    removed added applied activated blocked unblocked unlocked frozen barred reset changed moved
    switched upgraded extended collected reversed transferred paid closed approved confirmed
    corrected restored renewed registered submitted placed stopped resolved sorted completed set_up
""")
# What an agent does during the call, or says out of courtesy.
_IN_PASSING = _any(r"""
    not never be need have_to help assist check look see try wait hold ask start begin read repeat
    explain go take_(?:a|your|that|those|some) have_a_(?:\w+_)?(?:look|check) pull bring find say
    tell verify confirm leave let_you_go transfer connect do_(?:my_best|that|this|it)
    get_(?:your|you_to|some|a_few|that(?=\W*$)) miss give_you_(?:my|(?:\w+_){1,2}number)
    (?:put|place|pop)_you_(?:on_(?:a_\w+_)?hold|through) give_you_a_(?:moment|minute|second) spell
""")
_LOOKED = _any("""
    checked looked pulled located noticed received reviewed verified tried asked heard tested
    listened needed wanted called missed mentioned explained worked used opened_(?:up_)?your
""")
_DAY = _any("today tonight tomorrow (?:mon|tues|wednes|thurs|fri|satur|sun)day")
_DEADLINE = _any(rf"""
    {_DAY} within shortly next_(?:week|month|bill|statement) by_the_end
    (?:in|take)_(?:\S+_){{1,5}}(?:minutes|hours?|days?|weeks?)
""")

INTRODUCTION = _cue(
    r"my (?:\w+ )?name(?:'s| is)",
    r"(?:number|address|post ?code|zip code|date of birth|reference) is",
    r"calling from",
)
GREETING = _cue(
    "hello|hi|good (?:morning|afternoon|evening)|you're through|for (?:holding|waiting)"
)
APOLOGY = _cue(r"^(?:oh,? )?(?:i'm|i am|we're) (?:\w+ )?sorry|i apologi[sz]e")
CALLS_ABOUT = _cue(
    r"(?:(?:i|we)(?:'m|'re| am| are| was) )?(?:just )?(?<!for )(?<!you )(?<!you're )(?<!you are )"
    r"(?:calling|ringing|phoning)"
    r"(?: you)?(?: back| up| today)?(?: (?:from|on behalf of)(?: \S+){1,5}?)?,? "
    r"(?:about|regarding|because|to(?! (?:speak|talk) (?:to|with)))",
    r"the reason (?:for (?:my|the|this) call|(?:why )?i'm (?:calling|ringing))",
    r"(?:it's|it is|this is) (?:about|regarding) (?:my|your|our|an?|the|order)",
    r"(?:this is )?a (?:\w+ )?reminder",
)
REQUEST = _cue(
    rf"(?:i|we)(?:(?:'d| would){_GAP}(?:like|love)|{_GAP}(?:want|wanted|need|needed))"
    r"(?! (?:your|to (?:help|thank|apologi[sz]e|\w+ (?:you|your|a few)))\b)",
    r"i(?:'m| am| was) (?:just )?(?:wondering|trying to|looking (?:to|for)|hoping)",
    r"(?:i|we)(?:'ve| have)? lost",
)
ASKS_FOR = _cue(
    r"(?:can|could) (?:i|we|you)(?! (?:please )?(?:help|hear|hold|have|take|get your|give me your"
    r"|confirm|verify|spell|repeat|speak|do for|assist|ask|tell me your))",
    r"(?:how (?:do|much|long)|what time|what(?:'s| is| are)(?! your (?:\w+ )?(?:name|number))"
    r"|when (?:is|will|do|does)|where(?:'s| is)|do you (?:sell|offer|do))",
)
WANTS_TO_KNOW = _cue("know|check|find out|wondering|tell me|what|what's|when|where|how|whether")
NO_SUBJECT = _cue(r"(?:have|got) a (?:quick |small )?(?:question|problem)\W*$", r"some help\W*$")

DONE = _cue(
    rf"(?:i|we)(?:'ve| have){_GAP}(?:{_SERVED} \S+|(?!{_LOOKED}\b)"
    r"(?:\w{2,}ed|put|taken|set|made) (?:it|that|this|you|your|the|an?|them|her|him|off|up))",
    rf"(?:i|we){_GAP}{_SERVED} (?:it|that|you|your|the|an?)",
    rf"(?:\w+'s|has|have){_GAP}been{_GAP}{_SERVED}",
    rf"(?:\w+'s|\w+'re|is|are) (?:now|all) (?:{_SERVED}|done|set|active|working)",
    rf"(?:that's|that is|it's|you're|your (?:\w+ ){{1,3}}(?:is|are)) {_SERVED}",
    r"(?:has|have|that's|it's) gone through|went through|was successful|is on (?:its|the) way",
    r"^done",
)
REFUSED = _cue(
    r"(?:i|we)(?: can't| cannot| can not| won't be able to|(?:'m|'re| am| are) (?:unable|not able)"
    rf" to){_GAP}(?:{_SERVE}|do|offer|accept|approve|authori[sz]e|give|share|disclose|help)",
    r"(?:not|isn't|aren't) (?:eligible|refundable|covered|possible|entitled)",
    r"(?:don't|do not|doesn't|does not) qualify|nothing (?:more |else )?(?:i|we) can do",
    r"(?:has been|is) (?:declined|denied|rejected|refused)",
)
TRANSFERRED = _cue(
    r"(?:transfer(?:ring)?|connect(?:ing)?|pass(?:ing)?|hand(?:ing)?) you(?: over)?",
    r"put(?:ting)? you through",
)
ANSWERED = _cue(r"(?:is|are|\w+'s|\w+'re|was|costs?|opens?|closes?|comes to|you have|you've got)")
OFFER = _cue(rf"(?:i|we) can{_GAP}(?:{_SERVE}|offer|do(?! (?:that|for|this))|settle)")
DECLINES = _cue(r"^no(?! problem)|no,? thanks?|rather not|not interested|don't (?:want|bother)")
NOT_INTERESTED = _cue(
    "not interested|take me off (?:your|the) list|(?:don't|do not) call (?:me )?again"
)
# "I'll send my passport" is a customer's, even if nobody's role is known.
MINE = _cue("my(?! (?:colleague|manager|supervisor|team|end|side|system|screen))")

PROMISE = _cue(
    rf"{_WE_WILL}(?!{_IN_PASSING}\b(?! (?:sending|in touch|into))){_SERVE}",
    rf"{_WE_WILL}(?:check|look|find out|speak|talk|ask) "
    rf"(?:(?!if |whether )\S+ ){{0,8}}and {_SERVE}",
    rf"you(?:{_WILL}| should){_GAP}(?:receive|be receiving|hear (?:from|back)|be {_SERVED}"
    rf"|get (?:an?|the|your|it|that)|(?:have|see|get)(?! to)(?=.* {_DEADLINE}\b))",
    rf"(?<!you )(?:will|should|\w+(?<!you)(?<!\bi)(?<!\bwe)'ll){_GAP}"
    rf"(?:be {_SERVED}|be (?:in touch|with you|waiting|ready)|arrive)",
    rf"(?<!you )(?<!\bi )(?<!\bwe )will{_GAP}(?:{_SERVE}|come|call|bring|visit|lend|meet)",
)
# More wordings are promises if the speaker is known to be the agent.
AGENTS_PROMISE = _cue(
    PROMISE.pattern,
    rf"{_WE_WILL}(?!{_IN_PASSING}\b)\w+ \S+",
    rf"(?<!you )(?:will|it'll|that'll|they'll){_GAP}(?!not|never|need|have to|cost)\w+"
    rf"(?=.*\b{_DEADLINE}\b)",
    rf"(?:goes|go) back(?=.* {_DEADLINE}\b)",
)

# Before a cue, these make it a guess, a condition or a report of someone else's words.
DOUBT = _cue(
    "if|unless|whether|in case|suppose|maybe|perhaps|might|probably|hopefully|hope|otherwise",
    "said|told|not sure|(?:don't|do not) (?:think|know)|(?:can't|cannot) (?:promise|guarantee|say)",
    "nobody|no one|nothing|none of",
)
# Earlier in its clause, these say that a result is still awaited: "once it has been sent".
AWAITED = _cue(r"(?:once|when|until|after|as soon as|check|make sure)(?: [\w']+){0,4} ?$")
CONDITION = _cue(
    r"(?<!see )(?:if|unless)(?! (?:that's|that is|you like|you'd like|you don't mind))"
)
QUESTION = _cue(
    r"^(?:(?:and|so|okay|ok|but|um|uh),? )*(?:(?:will|would|shall|should|can|could|do|does|did"
    r"|is|are|has|have) (?:i|we|you|it|that|there|the|my|your|someone)|what's|which|why|how"
    r"|(?:what|when|where) (?:is|are|was|will|would|do|does|did|can|should))"
)
ANYTHING_ELSE = _cue(r"(?:is there|will there be|can i help(?: you)? with) anything else")
SMALL_TALK = _cue("let me|one moment|bear with|happy to|glad to|i can help|i'll|i will|i need")
