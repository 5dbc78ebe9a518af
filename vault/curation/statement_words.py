"""Classes of English words and phrases, as pieces of regular expressions, that `statement_cues.py` is written in.

All are matched against one sentence in lower case, with single spaces and plain apostrophes.
"""


def _any_of(words: str) -> str:
    """Match any one of `words`, whole. Spaces separate them, so `_` stands for a space inside a phrase."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + r")(?![\w'-])"


# Grammar

POINTER = r"(?:it|that|this|these|those|them|they|he|she|him|her|yours|the (?:first|second|last|other|former|latter))"
DETERMINER = _any_of("the an? my our your his their its this that these those some both another")
PREPOSITION = _any_of("in on at to for from with by under behind through via over into inside against per across")
ADVERBS = r"(?:(?:really|much|strongly|generally|usually|always|personally|just|do|also|all|finally|now|only) )*"
DO_NOT = r"(?:don'?t|do not)"
MUST = r"(?:must(?:n't)?|ha(?:ve|s) to|needs? to|may not|(?:is|are) required to)"
POLITELY = (
    r"(?:please |pls |(?:make sure|be sure|remember) (?:to|you) |you (?:should|must) |i (?:want|need) you to ){0,3}"
)
PLURAL = r"[^\s,]+[^\s,sui']s\b"
_FUNCTION_WORD = _any_of(
    r"the an? i we you it they he she there here me us "
    r"(?:i|we|you|it|they|he|she|there|here|that|what|let)'\w+ im "
    "someone something nothing my our your that this these those if whether when while why how what where "
    "which who so to but because like "
    "is are was were be been has have had do does did not no can will would could should must please sure"
)

# Verbs

# What an agent is told to do, for once or for good.
ACTION = _any_of(
    "use run add write put keep ask check commit push merge rebase deploy edit modify change touch delete remove log "
    "print store include call import return send reply respond answer show give(?!_up) tell create update wrap prefer "
    "follow format test make set read share suggest book schedule mention cite explain start end install validate "
    "handle mock skip assume open close name expose hard-?code force(?:-push)? squash retry indent sort avoid pin "
    "(?:hand|double)-\\w+ trust rely leave bump amend rewrite reformat refactor rename disable bypass catch swallow "
    "throw raise cache query introduce upgrade publish release tag sign document regenerate generate apply lint "
    "confirm verify escape quote prefix link list email cc pass target branch drop restart paginate sanitize treat "
    "apologi[sz]e summari[sz]e abbreviate nest mutate suppress ignore upload go_through work_on"
)
# What opens a request for one piece of work.
TASK_VERB = _any_of(
    "add create write make implement fix build(?=_an?_|_me_) generate draft design(?=_an?_|_the_) refactor "
    "rewrite change update "
    "remove see check ensure verify confirm find look tell explain show give try let help set get put move say"
)
# What a system is said to do by its nature. Each matches with or without the third person's -s.
BEHAVES = (
    r"(?:(?:use|run|live|need|require|allow|accept|support|expect|reset|expire|listen|sit|talk|depend|start|end|keep"
    r"|store|hold|own|handle|serve|share|read|write|send|come|cap|limit|block|reject|rotate|deploy|mean|belong|point"
    r"|lag|count|cost|charge|close|sync|ship|restart|strip|ignore|cache"
    r"|take|call|return|drop|review|hit|target|kill|give|truncate|redirect|connect|enforce|want)s?"
    r"|go(?:es)?|has|have)(?![\w'-])"
)
# How a project's things are said to be arranged: "secrets are kept in ...", "the site is hosted on ...".
ARRANGED = _any_of(
    "hosted stored kept managed tracked handled served written built deployed generated maintained owned pinned "
    "configured versioned shared encrypted mirrored backed_up provisioned published"
)

# Nouns

# Up to five words that could be a sentence's subject, and are not the start of a request or of a clause inside one.
SUBJECT = rf"(?!{TASK_VERB})(?:(?:the|our|my|this|all(?: the| our)?) )?(?:(?!{_FUNCTION_WORD})[^\s,:]+ ){{1,5}}?"
# The start of an object that names a class of things ("default exports") or a tool, and not one thing in sight.
GENERIC = (
    rf"(?!{DETERMINER}|{PREPOSITION}|\d+\b|"
    + _any_of(
        "it them me us (?:any|every|some|no)thing all one too so more much up out and or but changes? edits? what"
    )
    + r")[^\s,]+"
)
PROJECT = r"(?:repo|repository|monorepo|project|codebase|team|company|org)"
# What a team has conventions about. Other things that "should" be some way are usually a feature being asked for.
CRAFT = _any_of(
    "commits messages prs requests branches tests functions methods classes modules components files names variables "
    "constants comments docstrings docs imports migrations endpoints handlers queries logs dates timestamps ids "
    "dependencies scripts types interfaces secrets releases deploys changes code answers replies responses"
)
# The parts of one piece of work. What is said of them is over when the work is.
WORK_IN_HAND = _any_of(
    "function method variable loop line file button modal form dropdown page screen title header footer sidebar icons? "
    "label link list field column diff patch fix change changes bug problem issue error output results? screenshot "
    "test script code query request response call example snippet value summary answer pr commit typo meeting "
    "component array numbers"
)
# A word for one of the choices on offer, which says nothing of what that choice was.
OPTION = r"(?:option|approach|plan|alternative|variant|choice|idea|suggestion|proposal|solution|recommendation|version)"

# Time and quantity

_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun|week)day|weekend)"
RECURRING = (
    rf"(?:(?:every|each|once an?|twice an?) (?:other |\w+ )?(?:{_DAY}|night|morning|evening|day|week|month|quarter|year"
    rf"|hour|minute|sprint)s?|{_DAY}s|nightly|daily|weekly|monthly|hourly|quarterly|at midnight)\b"
)
NUMBER = r"(?:[$€£]?\d|(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|an hour|a (?:day|week|month|year))\b)"

# States that pass

# Something is wrong, which is a thing to mend and not to remember.
TROUBLE = _any_of(
    r"fail\w* crash\w* broken? breaks? bugs? buggy wrong incorrect\w* missing flaky slow stuck down red hangs? "
    "timing_out leaks? throws? blank empty null undefined stale typos? weird odd mess twice duplicates? delayed late "
    r"forever outdated unused too_\w+ out_of keeps?_\w+ing regression conflict outage sick "
    r"(?:doesn'?t|don'?t|not|never)_(?:work|load|show|fire|match|add_up)s?"
)
# A verdict on how the work is going.
VERDICT = _any_of(
    "fine ok okay good great nice perfect correct right done ready green fixed finished passing pass(?:es)? attached "
    "looks? seems? amazing awesome wonderful important essential"
)
