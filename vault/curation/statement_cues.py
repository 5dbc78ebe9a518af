"""The forms of sentence that state something lasting, and the signs that one does not after all.

There are two strengths of cue. An *explicit* one says that it lasts: "always", "I prefer", "we decided". An *implied*
one only has the grammar of a general statement ("don't use default exports", "the proxy listens on 8443"), which it
shares with requests and bug reports, so it must also show no sign of being about the work in hand.
"""

import re

from vault.curation.statement_words import (
    ACTION,
    ADVERBS,
    ARRANGED,
    BEHAVES,
    CRAFT,
    DETERMINER,
    DO_NOT,
    GENERIC,
    MUST,
    NUMBER,
    OPTION,
    PLURAL,
    POINTER,
    POLITELY,
    PREPOSITION,
    PROJECT,
    RECURRING,
    SUBJECT,
    TASK_VERB,
    TROUBLE,
    VERDICT,
    WORK_IN_HAND,
)


def _either(*patterns: str) -> str:
    return "(?:" + "|".join(patterns) + ")"


# Explicit cues

# "never edit the lock file", "use uv from now on", "stop apologising"
_STANDING_ORDER = _either(
    rf"{POLITELY}(?:always|never(?: ever)?|{DO_NOT} ever) {ACTION}",
    r"(?:.* )?from (?:now|here) on\b",
    rf"(?:going forward|in (?:the )?future|next time|by default),? {POLITELY}(?:{DO_NOT} |always |never )?{ACTION}",
    rf"{POLITELY}(?:{DO_NOT} |only )?{ACTION}.* (?:going forward|in future|by default|at all times|every time|whenever"
    rf"|in (?:this|our|any) {PROJECT}|in (?:all|any of) (?:my|our|your))\b",
    rf"(?:whenever|every time|any ?time|each time) (?:you|i ask|i say)\b.*(?: {ACTION}| always | never )",
    rf"{POLITELY}(?:stop|quit) (?:using|adding|writing|putting|suggesting|asking|apologi[sz]ing|saying|calling)\b",
)
# "every handler must check the tenant", "our convention is ..."
_STATED_POLICY = _either(
    r"(?:all|every|any) (?!the )(?:\S+ ){1,4}(?:must|should|ha(?:ve|s) to|needs? to) (?!have been|be (?:fine|ok|good))",
    r"(?:\S+ ){1,4}(?:must|should) (?:always|never) ",
    rf"we (?:always|never|only|{DO_NOT}) (?!handle|check|close|return|validate|catch){ACTION}",
    r"(?:our|the|my) (?:\w+ )?(?:rule|policy|convention)(?: \w+)? is |(?:\w+ )?(?:rule|policy|convention): ",
    r"(?:we|you)(?:'re| are)(?: not|n't) allowed to ",
)
# "I prefer tables", but not the praise "I like the new layout"
_LIKING = _either(
    rf"(?:i|we)(?:'d| would)? {ADVERBS}(?:prefer|rather) |the user (?:prefers|likes|dislikes|always|never) ",
    rf"i {ADVERBS}(?:like|hate|dislike|{DO_NOT} like|can'?t stand) (?!how|what|where|your?\b|the\b)",
    r"my (?:preference|(?:preferred|favou?rite|go-to) (?:\S+ ){0,2}\S+) (?:is|are) ",
    r"(?:i(?:'?m| am) )?not a (?:big |huge )?fan of (?!the\b|your\b)",
    r"(?:please )?(?:call me (?!back|when|if|at|later|in|on|tomorrow)|address me as |refer to me as )",
)
# "I never drink coffee", "I'm vegetarian"
_HABIT = _either(
    rf"i (?:always|never|usually|only) (?:{ACTION}(?<!make)|(?:want|work|eat|drink|take|fly)\b)",
    r"i(?:'?m| am) (?:allergic to|(?:a )?(?:vegan|vegetarian|pescatarian)|\w+ intolerant)\b",
)
# "we settled on NATS", "let's go with Svelte", "we no longer ship ..."
_DECISION = _either(
    rf"(?:we|the team)(?:'ve| have| has)? {ADVERBS}(?:(?:decided|agreed) (?:to|on|that|against|not)|chose|chosen"
    r"|settled on|opted (?:for|to)|standardi[sz]ed on|(?:switched|migrated) (?:\S+ ){0,3}(?:to|from)) ",
    r"i(?:'ve| have) (?:decided|chosen|settled on|switched to) |i (?:decided (?:on|against)|settled on) ",
    r"(?:we(?:'re| are|'ll| will)|let'?s) (?:go|going|stick|sticking) with |we(?:'re| are) (?:switching|dropping) ",
    rf"we {ADVERBS}(?:use|deploy|no longer|(?:{DO_NOT} )?support) ",
    r"(?:final )?(?:decision|decided|correction)(?::| is) |the (?:final )?decision (?:is|was) ",
)

# Implied cues for rules

# What makes an order hold beyond the next step: a way of working, or a place that is always there.
_MANNER = (
    r"(?:by hand|manually|directly|without (?:\w+ing|my|approval|permission|an? )|unless (?:i|you|asked|told)\b"
    rf"|(?:in|on|to|against|from) (?:prod|production|main|master)\b|{RECURRING})"
)
# "..., it's generated", "because they get overwritten": a reason that lies in the thing, and not in the speaker.
_REASON = rf"(?:[,;:]| [-–—]| because| since) (?:(?:it|they|those|that|we)\b|{SUBJECT}(?:{BEHAVES}|is |are |does ))"
# A part of a project that is there for good: "the vendor directory", "anything under dist/".
_LASTING_PLACE = r"(?:the (?:\S+ ){1,2}(?:folder|directory|dir|package|library)\b|anything (?:in|under) (?!the |this ))"
# "don't worry", "don't know", "don't forget": these forbid nothing.
_NOT_A_BAN = (
    r"(?:worry|bother|forget|know|think|see|understand|care|get|have|need|want|like|mind|stop|wait|be|let|do|give"
    r"|hesitate|remember|feel|start|over(?:think|do|complicate))\b"
)
# A ban lasts if it is on a class of things, or has a manner or a reason. A bare "don't touch the readme" does not.
_PROHIBITION = _either(
    rf"{POLITELY}{DO_NOT} (?!{_NOT_A_BAN})[\w-]+"
    rf"(?: (?!code,){GENERIC}| {_LASTING_PLACE}|(?: .*)? {_MANNER}"
    rf"|.* (?:in|from) (?:\w+ )?(?<!the ){PLURAL}|[^,]*{_REASON})",
    rf"{POLITELY}avoid {GENERIC}",
    rf"{POLITELY}(?:stop|quit) \w+ing (?:{GENERIC} ){{0,3}}{PLURAL}",
    # "no tabs in YAML", but not the report "no errors in the console".
    r"no (?!need|idea|luck|rush|change|error|warning|result|problem|worries|thanks|difference|output|issue|response)"
    rf"(?:(?!found){GENERIC} ){{1,3}}"
    r"(?:(?:in|inside|on|before|after|without) (?!the |my |this )|outside |allowed|please)",
    rf"no (?!new |more )(?:{GENERIC} ){{1,2}}(?!changes){CRAFT}\W*$",
    # The grounds come first: "the bucket is public, never upload exports there".
    rf"{SUBJECT}(?:is|are|{BEHAVES}) [^,]+(?:,|, so| so| [-–—]) "
    rf"(?:(?:always|never) {ACTION}|(?:any|every|all) (?:\S+ ){{1,5}}{MUST} )",
)
# "Always" or "never" before any other verb, unless its form makes a remark of it: "never heard of it", "always fails".
_UNLISTED_ORDER = (
    rf"{POLITELY}(?:always|never(?: ever)?) (?!{DETERMINER}|{PREPOSITION}|{_NOT_A_BAN}|\w+(?:ed|en|ing|[^s]s|ght)\b"
    r"|(?:got|saw|heard|knew|ran|did|met|made|felt|went|here|there|so|too|a)\b)[a-z-]+ (?!to |for |you)"
)
# "use httpx, not requests": both are named, where "use a loop instead" is about the code in sight.
_NAMED_ALTERNATIVE = _either(
    rf"{POLITELY}use (?:the|our) .* (?:not|instead of|rather than) (?:(?!\w+ing\b){GENERIC} )?{PLURAL}",
    rf"{POLITELY}use {GENERIC}(?: [^\s,]+){{0,3}},? (?:not|never|instead of|rather than|over) {GENERIC}",
    rf"{POLITELY}(?:prefer|favou?r) {GENERIC}",
)
# An order about every case of something: "use UTC for all logs", "keep PRs small", "lint before committing".
_GENERAL_ORDER = _either(
    rf"{POLITELY}(?:only )?use .* for (?:all|every|any|everything|anything|new)\b",
    rf"{POLITELY}(?:only )?use {GENERIC}(?: [^\s,]+)? (?:for|in|when) (?:{GENERIC} ){{0,3}}"
    rf"(?:{PLURAL}|\w+(?:ing|tion|ment)\b)",
    rf"{POLITELY}(?:write|put|name|keep|use) (?:all |new )?(?:{GENERIC} )?{CRAFT}"
    r" (?:in|under|next to) (?!an? |the \S+$)",
    rf"{POLITELY}(?:make sure|ensure) (?:that )?(?:every|all new|any new) ",
    rf"(?!{TASK_VERB})(?:use )?(?:(?!are |is ){GENERIC} ){{1,3}}everywhere\b",
    r"(?:ask|talk to|go to) \w+ (?:about|for) any",
    rf"{POLITELY}only {ACTION} .*(?:(?:for|in) {PLURAL}|(?:through|via) |, never )",
    rf"{POLITELY}keep (?:your )?(?:{GENERIC} )?{PLURAL} (?:short|small|brief|concise|under|out of)\b",
    rf"{POLITELY}keep (?:your )?(?:{GENERIC} )?{CRAFT} \w",
    rf"{POLITELY}(?!{TASK_VERB} an? ){ACTION} .*(?:before|after) (?:(?:every|each|any) |committing|pushing|merging)",
    rf"{POLITELY}(?:ask|check with|confirm with|warn|tell)(?: me)?(?: first)? before ",
    rf"{POLITELY}(?:be (?:more )?(?:concise|brief|terse|direct|blunt)|(?:answer|reply|respond) in {GENERIC})",
    # "when you add a route, ...": any route, where "when you finish, ..." is about this task.
    rf"(?:when|if) (?:you {ACTION}|\w+ing) (?:an? |any |{GENERIC})[^,]*, {POLITELY}(?!just )\w",
    r"you (?:need to|have to|must) .* (?:before \w+ing|to (?:reach|access|run|build|deploy)) ",
)
# "commits should be signed", "the app has to run offline", "we can't use AGPL code"
_REQUIREMENT = _either(
    rf"(?!{TASK_VERB})(?:(?:{GENERIC} ){{0,2}}{CRAFT}|new (?:\S+ )?{PLURAL}) "
    rf"(?:should(?:n't)?|{MUST}|(?:go|goes|belongs?) (?:in|under|into|next to|through)) (?!work again|have been)",
    rf"{SUBJECT}(?:must(?:n't)?|ha(?:ve|s) to|may not) (?!have |be (?:an?|the|so|some\w*) )",
    rf"every (?:{GENERIC} ){{1,3}}(?:needs|gets|requires) ",
    rf"we {MUST} (?:support|stay|remain|comply|keep|be \S+ compliant)\b",
    r"we (?:can'?t|cannot) (?:use|upgrade|store|send|ship|add|change|drop|break|depend|share|go past) (?!the \S+$)",
)

# Implied cues for preferences

# "I want tests for every fix", "I don't eat pork", but not the request "I want dark mode"
_WISH = _either(
    rf"i (?:{DO_NOT} )?want (?:(?:all|every|no) (?!the )|{GENERIC}.* (?:every|all|always|everywhere|your|in {PLURAL}))",
    rf"i {DO_NOT} want (?!(?:\S+ ){{1,2}}to )(?:any |you )?{GENERIC}",
    rf"i {DO_NOT} (?:eat|drink|drive|fly|work|do (?:\w+ )?{PLURAL})",
    rf"i {ADVERBS}love (?:{GENERIC} )?{CRAFT}|i find {GENERIC}.* (?:annoying|distracting|confusing|hard to read)",
)

# Implied cues for facts

# What follows a subject to say where it is, who answers for it, what it allows, when it runs or what it needs.
_PLACE = _either(
    r"(?:lives?|resides?|listens?|runs?|sits?) (?:in|on|at|under|behind)\b",
    r"(?:is|are) (?:on|at) (?:port |:|localhost:)?\d{2,5}\b(?!:)|port is \d",
    r"(?:is|are) (?:(?:in|on) )?[a-z]{2}-[a-z]+-?\d\b",  # a cloud region
    rf"(?:is|are) {ADVERBS}{ARRANGED} (?:{PREPOSITION}|as |without )",
    r"(?:deploys?|go(?:es)?) (?:automatically|through|via)\b",
    r"(?:is|are) always (?:in|\w+ed|utc)\b",
)
_OWNER = _either(
    r"(?:owns?|maintains?|manages?|approves?|looks? after|(?:is|are) (?:responsible for|in charge of)) ",
    r"is (?:our|the) (?:\S+ ){0,2}(?:owner|maintainer|lead|contact|manager|reviewer|dba|admin)\b",
)
_LIMIT = _either(
    rf"(?:only )?(?:allows?|accepts?|caps?|limits?|keeps?|retains?|holds?|gives? us) (?:\S+ ){{0,3}}{NUMBER}",
    rf"(?:is|are) (?:capped at|(?:rate.)?limited to|valid for|retained for) |expires? (?:after|in|every) {NUMBER}",
    r"ha(?:s|ve) an? (?:\S+ ){0,3}(?:limit|cap|quota|timeout|ttl)\b|only (?:accepts?|allows?|supports?|runs?|speaks?) ",
    rf"(?:limit|cap|quota|ttl|sla|retention|budget|timeout) (?:\S+ ){{0,4}}is (?:\w+ )?{NUMBER}",
)
_SCHEDULE = rf"(?:{BEHAVES}|is|are|gets?|happens?) (?:\S+ ){{0,5}}{RECURRING}|runs? at \d"
_NEED = _either(
    rf"requires? (?!{NUMBER}(?!.*(?:approval|review)))",
    r"(?:is|are) (?:required|mandatory) (?:for|to|on|in|before) ",
    r"needs? .*(?:or (?:later|newer|higher)|\d\+|approvals?|sign-?off|running|installed|to (?:run|build|start))\b",
    r"needs? (?:\S+ ){0,3}(?:vpn|docker|credentials|access|network|env(?:ironment)? var\w*)\b",
    r"needs? .*(?:without (?:it|them|one)|otherwise|or (?:else|it|they))\b",
)
# "is deprecated", "uses pnpm": what a thing is, or is made with.
_NATURE = _either(
    r"(?:is|are) (?:deprecated|read.only|append.only|off.limits|immutable|protected|case.(?:in)?sensitive"
    r"|(?:auto-?)?generated|(?:the )?source of truth)",
    rf"(?:uses?|targets) (?!old ){GENERIC}|means .+ not ",
)
# A subject with one of the above, or a setting's value, or anything settled about "our" things.
_SYSTEM_FACT = _either(
    SUBJECT + _either(_PLACE, _OWNER, _LIMIT, _SCHEDULE, _NEED, _NATURE),
    r"(?:the )?(?:max(?:imum)?|min(?:imum)?|default|source of truth) (?:\S+ ){0,4}is ",
    r"the (?:\w+ )command is |to (?:run|build|deploy|release) [^,]{0,40},? (?:use|run) ",
    rf"this is an? (?:\S+ ){{0,2}}{PROJECT}\b",
    rf"our {SUBJECT}(?:(?!ha(?:s|ve) \w+(?:ed|en)\b){BEHAVES}"
    rf"|(?:is|are) (?:mostly |all )?(?:(?:on|in|at|called) |{NUMBER}|[^\s,]+\W*$))",
)
# "we're on GitLab", "we release every two weeks", but not the complaint "we keep getting errors"
_HOW_WE_WORK = _either(
    rf"we(?:'re| are) (?:still |all )?(?:on|using) (?!step|track|page|it\b){GENERIC}",
    r"we(?:'re| are) an? (?:\S+ ){1,2}(?:shop|team|company|startup)\b",
    rf"we {ADVERBS}(?:run|keep|store|host|track|follow|target|release|ship|build|write|pin|squash|sell|bill|manage"
    r"|name|indent|require|version|format|lint|test) (?!into |(?!every)\w+ing\b|.* then )",
    rf"we(?:'re| are) (?:going to use|(?:moving|migrating) (?:to|off)) {GENERIC}",
    rf"we {DO_NOT} (?:do {GENERIC}|allow |have an? (?:\S+ )?(?:environment|server|team|budget|licen[cs]e))",
    r"we (?:moved (?:off|away from|to)|dropped|stopped using) (?!the )",
)
# "let's use Alembic for migrations": the choice and what it is for are both named.
_NAMED_CHOICE = _either(
    rf"(?:let'?s use|we(?:'ll| will) use|(?:go|going|stick|sticking) with) {GENERIC}(?: [^\s,]+)? (?:for|as) {GENERIC}",
    rf"(?:going|sticking) with {GENERIC}(?: [^\s,]+)? (?:for|as) ",
    rf"(?:we (?:went with|picked)|let'?s (?:standardi[sz]e|settle) on) {GENERIC}",
)
_PERSON = r"(?:wife|husband|partner|son|daughter|kid|mum|mom|mother|dad|father|sister|brother|dog|cat)"
# Where the writer lives and works, what with, and who is around them.
_ABOUT_THE_USER = _either(
    r"i (?:live in|work (?:at|for|from|as|remotely))\b|i(?:'?m| am) (?:based in|new to|colou?r.?blind|dyslexic)\b",
    rf"i use {GENERIC}|i(?:'?m| am) on (?:an? )?(?:mac|windows|linux|ubuntu|wsl|\S+,? not )",
    rf"my (?:{_PERSON}'s )?(?:name|birthday|anniversary|time ?zone|address|email|username|editor|shell|manager|boss"
    r"|doctor|dentist|accountant) is (?!\w+ing\b)|my (?:laptop|machine) (?:is an?|runs) ",
    rf"i have an? (?:\S+ ){{1,2}}(?:allergy|intolerance)\b|(?:i|my {_PERSON}s?) "
    rf"(?:go(?:es)?|ha(?:s|ve)|(?:work|play|train|leave|start)s?|(?:teach|finish)(?:es)?) [^,]{{0,30}}on {RECURRING}",
    rf"my {_PERSON} is (?:allergic|vegan|vegetarian|called|named)\b",
)
# "the queue is NATS, not Kafka": the right thing and the wrong one are both named.
_CORRECTION = (
    rf"(?:we(?:'re| are)? |{SUBJECT}(?:is |are |{BEHAVES} ))(?!not )[^\s,]+(?: [^\s,]+){{0,5}}(?:,| and)?"
    r"(?<!'s) not (?!yet|just|only|\w+ing\b|to )\S"
)
# A general truth in the present tense. That is too common a form to pick without another sign, such as "fyi".
_PRESENT_TRUTH = _either(
    rf"{SUBJECT}(?:only |always |never |still )?(?:{BEHAVES}|(?:{DO_NOT}|doesn'?t|does not|can'?t|cannot|can only) \w"
    rf"|(?:is|are|gets?)(?:n'?t| not)? (?:only |always |never |all )?"
    rf"(?:(?:\S+ )?{PREPOSITION}(?! (?:the|an?) \S+$)|an? |the |{NUMBER}|\w+ed \w|\w+-\w+)|times? out after )",
    rf"you (?:need|have to|must|can'?t|can only) |we (?:{BEHAVES}|only |can'?t |{DO_NOT} )",
)
# "..., so don't rely on it": a truth with a consequence for how to work from now on.
_CONSEQUENCE = _either(
    rf"(?:{DO_NOT}|never|always|avoid|no|only|keep|use|we(?! can | need| should))\b",
    r"(?:\S+ ){1,5}(?:must|ha(?:s|ve) to|can'?t|cannot|needs? to)\b",
    rf"(?:{GENERIC} ){{0,2}}{PLURAL} (?:go|need|are|should)\b",
)
# "the sandbox has no network, so ...": a lack or a limit lasts, whatever is to be done about it.
_LACK = (
    rf"{SUBJECT}(?:ha(?:s|ve) (?:no|only)|only {BEHAVES}"
    rf"|(?:can'?t|cannot|doesn'?t|{DO_NOT}) (?:handle|support|allow|have)) "
)
_TRUTH_WITH_CONSEQUENCE = _either(rf"(?=.* so {_CONSEQUENCE}){_PRESENT_TRUTH}", rf"{_LACK}.* so ")

# A cue opens the sentence or follows a scope ("In CI, ..."); deeper in, it is usually reported or conditional.
_OBJECTION = r"(?:no|nope|nah|not \S+(?=,)|actually|sorry|wrong|that'?s (?:wrong|incorrect|not right))"
_OBJECTING = rf"{_OBJECTION}(?:[,:]| [-–—])? "
_SCOPE = r"(?:(?:in|for|on|when|before|after|if you|as a rule)\b[^,]{0,60}, )?"


def _cues(**kinds: str) -> re.Pattern[str]:
    """Compile a pattern whose `lastgroup`, when it matches a sentence, is the kind of statement that it makes."""
    groups = (f"(?P<{kind}>{cue})" for kind, cue in kinds.items())
    return re.compile(f"(?:{_OBJECTING})?{_SCOPE}{_either(*groups)}")


EXPLICIT = _cues(rule=_either(_STANDING_ORDER, _STATED_POLICY), preference=_either(_LIKING, _HABIT), fact=_DECISION)
IMPLIED = _cues(
    rule=_either(_PROHIBITION, _UNLISTED_ORDER, _NAMED_ALTERNATIVE, _GENERAL_ORDER, _REQUIREMENT),
    preference=_WISH,
    fact=_either(
        _SYSTEM_FACT,
        _HOW_WE_WORK,
        _NAMED_CHOICE,
        _ABOUT_THE_USER,
        _CORRECTION,
        _TRUTH_WITH_CONSEQUENCE,
        r"(?<=actually[, ]) ?(?:our|my) (?:\S+ ){1,3}(?:is|are) ",
    ),
)
# What counts as well once the writer has flagged the sentence with "fyi", "note that" or the like.
ANNOUNCED = _cues(fact=_PRESENT_TRUTH)

# Signs against any cue

# A question, a doubt, a limit in time, somebody else's words or the writer's own next step.
NOT_LASTING = re.compile(
    r"\?|\b(?:for now|right now|this (?:time|once)|for (?:the moment|this (?:one|task|pr|run|session))|today|tonight"
    r"|temporarily|maybe|perhaps|might|probably|apparently|not sure|i (?:guess|wish|wonder)|suppose|imagine"
    r"|hypothetically|what if|used to|said|says|told me|according to|let me(?! know)|i'll|i will"
    r"|i'm (?:going|about) to|lol|haha)\b"
    r"|^(?:if (?:i|we)|(?:do|did|does|should|would|could|can|is|are) (?:i|we|you|it|there)|what|why|how|which|who)\b"
    r"|\bshould .* now\W*$"
)
# "option 2", "plan B", "the second approach", "go with your idea"
_POINTS_AT_A_CHOICE = _either(
    rf"\b{OPTION}(?<!version) (?:#?\d\b|[b-e]\b|a(?=\W*$|,| for| then)|one\b|two\b|three\b)",
    rf"\b(?:that|this|other|first|second|third|last) (?:one|way|{OPTION})\b",
    rf"\b(?:with|on|prefer|chose|picked) (?:(?:the|your|my) (?:\S+ )?(?:one|fix|{OPTION})\b|your\b|both\b|what"
    r"|(?:#|number )\d|(?:\d|[abe])(?: then| for .*)?\W*$)",
    rf"\b(?:with|on) {POINTER}\W*$(?<!them)",
)
# The sentence would make no sense without the conversation around it.
NEEDS_CONTEXT = re.compile(
    _either(
        # A pointer early in the first clause. "That" after a plural, "decided" or "is" only opens another clause.
        rf"^(?:{_OBJECTING})?+(?:(?!because|since|so )[^\s,]+ ){{0,4}}"
        r"(?!(?<=s )that )(?<!decided )(?<!agreed )(?<!\bis )"
        rf"{POINTER}\b(?! (?:when|if|(?:is an? (?:\S+ ){{0,2}})?{PROJECT})\b)",
        _POINTS_AT_A_CHOICE,
        r":$",
    )
)

# Signs against an implied cue

# Where the first clause ends. A reason that follows may well speak of faults or of the past.
CLAUSE_END = re.compile(r"[,;] | [-–—] | (?:because|since|so|that|which) ")
_PASSING_CLAUSE = _either(
    rf"\b{TROUBLE}",
    rf"(?<! to )\b{VERDICT}(?! after)",
    rf"^(?:the|my) (?:\S+ )?{WORK_IN_HAND}(?! (?!is |are |should |must |{BEHAVES}))",
    rf"\b(?:this|(?<!in )these|those)\b(?! (?:is an? .*)?{PROJECT})",
    r"\byour (?!answers|replies|responses|messages|summaries)",
    r"\b(?:was|were|had|did|didn'?t|will|been|being|already|currently|just|yesterday|last (?:night|week|sprint))\b",
    # "Now" reports progress, unless it is said of an owner, a place or a tool that has changed.
    r"^(?!.*\b(?:owns?|maintains?|lives?|uses?|using|requires?|(?:is|are|'re|runs?|listens?)(?: now)? (?:on|in|at))\b)"
    r".*\bnow\b",
    r"\b(?:is|are|'m|'re)(?: not| still)? (?!(?:using|going|moving|migrating|\w*thing|staging)\b)\w{2,}ing\b",
)
# Met in the first clause, these make it a bug report, a status or a remark on the work in hand.
PASSING_CLAUSE = re.compile(_PASSING_CLAUSE)
# Met anywhere, these tie the sentence to the present step.
PASSING_SENTENCE = re.compile(
    r"\b(?:yet|again|tomorrow|above|below|lines? \d+|at the moment|so far|for a (?:bit|while|sec)"
    r"|(?:this|next) (?:morning|afternoon|week|sprint)|until (?:i|we|you)|i meant?|that'?s why|take a look)\b"
    r"|\bin these \S+$"
    r"|^(?!.*\b(?:we|our)\b).*\bhere\b"
    # The next step is named: "..., just fix the function", "..., update them".
    r"|[,;] (?:just|only|fix|update|switch|open|change|show|explain|try|add|remove|check|make) "
    r"|[a-z,] i(?:'m \w+ing| am \w+ing| still| need| have| just| want)\b|\bwe still (?:have|need) to|\bneeds? it\b"
    rf"|\b(?:it|they|that)(?:'s|'re| is| are) (?:{VERDICT}|already|not the)|\b(?:it works|they (?:pass|work))\b"
)
# Asks for a piece of work. What follows it in the message describes that work, however general it sounds.
REQUEST = re.compile(
    r"(?:please |(?:can|could) you |help me |let'?s |i (?:want|need) (?:you )?to )*"
    r"(?:build|create|write|make|implement|add|generate|design|draft|set up) (?:me )?(?:an?|some) ",
    re.I,
)
