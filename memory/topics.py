"""The few things of which a person has one at a time, and the words that end a fact.

An untuned small model misses such statements, and judges what outdates what no better than chance.
"""

import re
from enum import Enum, auto

from .clauses import plain
from .support import VERBS, denies, stems


class Topic(Enum):
    MOVE = auto()
    HOME = auto()
    TOWN = auto()
    """Where one is from, or works: only a move outdates it."""
    JOB = auto()
    EMPLOYER = auto()
    NAME = auto()
    AGE = auto()
    STATUS = auto()
    PET = auto()


_JOBS = (
    "accountant actor actress analyst architect artist assistant "
    "attorney baker banker barber barista bartender "
    "biologist builder butcher carpenter cashier chef chemist cleaner clerk consultant cook dentist designer "
    "developer doctor driver editor electrician engineer farmer firefighter florist gardener hairdresser "
    "journalist judge lawyer lecturer librarian manager mechanic midwife musician nurse officer paramedic "
    "pharmacist photographer physician physiotherapist pilot plumber "
    "professor programmer receptionist researcher "
    "salesman scientist secretary soldier student surgeon tailor teacher technician therapist translator vet "
    "veterinarian waiter waitress welder writer"
).replace(" ", "|")
_PETS = (
    "pet dog puppy cat kitten bird parrot budgie rabbit bunny hamster "
    "guinea horse fish goldfish turtle tortoise "
    "snake lizard gecko ferret beagle poodle terrier retriever labrador lab spaniel collie husky corgi pug "
    "dachshund greyhound shepherd bulldog tabby"
).replace(" ", "|")
_I = (
    r"(?:i|we)(?:'m|'re|'ve| am| are| have)?(?: (?:just|now|also|still|"
    r"currently|recently|finally|actually|been))*"
)
# With a capital; or in a few words that end the fact, as people type who use none.
_SOMEWHERE = (
    r"(?:(?:the )?(?-i:[A-ZÀ-Þ])|(?!(?:an?|the|my|our|this|that|some|"
    r"another|be|get)\b)(?:(?!of )\w+ ){0,3}\w+\W*$)"
)
_WITHIN = r"(?:in|near|outside) (?:an? (?:[\w-]+ ){1,4}(?:called|named|in|near) )?"
_PATTERNS = {
    Topic.MOVE: rf"(?!.*\b(?:next|soon|someday|in \w+ (?:week|month|year)s?)\b){_I} "
    r"(?:mov|relocat)(?:ed|ing) (?:back |over )?to "
    rf"{_SOMEWHERE}|{_I} settled in {_SOMEWHERE}|{_I} (?:live|living) "
    rf"(?=.*\b(?:now|these days)){_WITHIN}{_SOMEWHERE}"
    r"|i now live in|my new home(?: ?town)? is",
    Topic.HOME: rf"{_I} (?:live|living|reside|based)(?: here)? {_WITHIN}{_SOMEWHERE}",
    Topic.TOWN: (
        rf"(?:{_I} (?:come )?from|my home(?: ?town)? is(?: in)?) "
        rf"{_SOMEWHERE}|{_I} work in (?-i:[A-Z][a-z])"
    ),
    Topic.JOB: rf"{_I} (?:(?:started )?work(?:ing)? as|(?:got|have) a (?:new "
    r")?job as|teach)\b|my (?:new )?job is"
    rf"|{_I} (?:became |become )?an? (?:[\w-]+ ){{0,2}}(?:{_JOBS})\b",
    Topic.EMPLOYER: rf"{_I} (?:(?:started )?work(?:ing)? (?:at|for)|(?:got|have) a (?:new )?job at) ",
    Topic.NAME: r"my name(?: is|'s) |i(?:'m| am) (?-i:[A-Z][a-z]+)(?<!an|sh|se|ch|ic|im)\W*$",
    Topic.AGE: rf"{_I} (?:turned )?\d{{1,3}}(?: years old| now| today)?\W*$",
    Topic.STATUS: rf"{_I} (?:got )?(?:single|married|engaged|divorced|widowed)\b",
    Topic.PET: rf"(?:{_I}(?: (?:have|own|got|keep|adopted|live with))? (?:an?|"
    r"my|our|one|two|three|\d) |(?:my|our) )"
    rf"(?:[\w-]+ ){{0,3}}(?:{_PETS})s?\b(?! (?:person|lover))",
}
_DENIED_NOW = re.compile(r"(?i)\bno longer\b|\bany ?more\b")
_ENDS = re.compile(
    rf"(?i)^{_I} (?:sold|quit|stopped|gave up|gave away|lost|left)\b|(?: has)? (?:died|passed away)\b"
)
_OUT_OF_WORK = re.compile(
    rf"(?i)^{_I} (?:(?:lost|quit|left) my job|retired|unemployed|(?:got |was )?(?:fired|laid off))\b"
)
_CHANGE = re.compile(r"(?i)\b(?:now|new|became|become|started|these days)\b")
_WHEN = stems("last week month yesterday today ago sadly finally morning night")


def topic_of(fact: str) -> Topic | None:
    # "I have a nurse" is no job, though "I have become" is.
    text = re.sub(r"(?i)^(i|we)(?: have|'ve) (?=an? (?!(?:new )?job))", r"\1 own ", plain(fact))
    return next((topic for topic, pattern in _PATTERNS.items() if re.match(f"(?i){pattern}", text)), None)


def only_denies(fact: str) -> bool:
    """It takes a fact away, and is not worth keeping itself."""
    return bool(_DENIED_NOW.search(fact)) and denies(fact)


def ends_something(fact: str) -> bool:
    return only_denies(fact) or bool(_ENDS.search(fact) or _OUT_OF_WORK.search(fact))


def surely_outdates(new: str, old: str) -> bool:
    own, other = topic_of(new), topic_of(old)
    if _OUT_OF_WORK.search(new) and not denies(new) and other in (Topic.JOB, Topic.EMPLOYER):
        return True
    if only_denies(new) or (_ENDS.search(new) and not denies(new)):
        ended = stems(_ENDS.sub("", new)) - _WHEN
        gone = bool(re.search(r"(?i)\b(?:died|passed|sold|gave away)", new))
        # "I lost my phone" ends "I have a phone", and not "I call my mother on the phone".
        whole = gone or only_denies(new) or stems(old) - VERBS <= ended
        return (
            bool(ended - VERBS)
            and ended - VERBS <= stems(old)
            and ended & VERBS <= stems(old)
            and whole
            and not denies(old)
        )
    if denies(new) != denies(old):
        return stems(new) == stems(old)
    if own is Topic.MOVE:
        return other in (Topic.MOVE, Topic.HOME, Topic.TOWN) and stems(new) - VERBS != stems(old) - VERBS
    if stems(new) - VERBS <= stems(old) or stems(old) - VERBS <= stems(new):
        return False
    if own is Topic.HOME:
        return other in (Topic.MOVE, Topic.HOME)
    if own in (Topic.JOB, Topic.EMPLOYER):
        return other is own and bool(_CHANGE.search(new))
    return other is own and own in (Topic.NAME, Topic.AGE, Topic.STATUS)
