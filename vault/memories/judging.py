"""Whether a later statement seems to replace an earlier one, judged from the two alone.

The model says how near they are in meaning, but it cannot tell a port that changed from two services' ports. So their
wording decides how near is near enough: the plainer the signs of a change, the less nearness will do.
"""

from difflib import SequenceMatcher
from math import inf

from vault.memories.cues import Cues

# The nearness that is needed, by how plain the signs are.
PLAIN, STRONG, GOOD, FAIR, WEAK, SLIGHT, CONTRARY, NEVER = 0.3, 0.42, 0.5, 0.56, 0.65, 0.74, 0.95, inf
_MOST_FOR_STANDING_OUT = 0.06
_MOST_NEW_BESIDE_A_NAME = 3
_MOST_REWORDED = 3
_LONGEST_TERM = 3


def nearness(cosine: float, rival: float) -> float:
    """A little more than the cosine where it stands out from `rival`, that of the nearest other memory."""
    return cosine + min((cosine - rival) / 2, _MOST_FOR_STANDING_OUT)


class Comparison:
    def __init__(self, old: Cues, new: Cues) -> None:
        self.old, self.new = old, new
        self.shared, self.lost, self.gained = old.words & new.words, old.words - new.words, new.words - old.words
        self.swaps_names = bool(self.lost & old.names and self.gained & new.names)
        self.swaps_values = bool(self.lost & old.values and self.gained & new.values)
        self.swaps_only_values = self.swaps_values and self.lost <= old.values
        self.loses_subject, self.gains_subject = bool(old.subject & self.lost), bool(new.subject & self.gained)
        self.tells_of_change = new.changes or new.finishes
        self.is_mostly_shared = 2 * len(self.shared) >= min(len(old.words), len(new.words))

    def nearness_needed(self) -> float:
        old, new = self.old, self.new
        if not (old.is_english and new.is_english):  # the signs that both hold would go unread
            return CONTRARY if self.swaps_only_values and self.gained <= new.values else NEVER
        if old.is_to_do and not new.is_to_do:
            return self._where_it_may_finish_a_task()
        if old.is_rule and new.is_event and not new.changes:  # a rule is not ended by being followed, or broken
            return NEVER
        if new.adds:  # "now also by SMS"
            return NEVER
        if old.is_past and not new.ended & old.names:  # it stays true, unless "bought a Fiesta", "sold the Fiesta"
            return NEVER
        if old.is_event and not (self.swaps_only_values or new.changes):
            return NEVER
        subjects_differ = self.loses_subject and self.gains_subject
        ended = new.ended & old.words  # "uses Poetry", "migrated from Poetry to uv"
        if ended and old.forbids and not self.swaps_values:  # "never commit .env", "removed .env"
            return NEVER
        if ended and not (subjects_differ and new.changes_its_subject):
            return PLAIN if ended & (old.names | new.names) and not old.is_event else FAIR
        if (old.is_a_feeling or new.is_a_feeling) and not (self.swaps_only_values or new.changes):
            return NEVER
        if subjects_differ:
            return self._where_subjects_differ()
        if old.denies != new.denies and self.is_mostly_shared:
            return WEAK
        if not self.lost and not new.finishes:  # the newer only adds a detail
            return NEVER
        return self._where_it_tells_of_change() if self.tells_of_change else self._where_it_only_restates()

    def _where_it_may_finish_a_task(self) -> float:
        """ "fix the leak", "fixed the leak"; but not "the leak is still there", nor a mere note about it."""
        if not self.new.has_happened:
            return NEVER
        who_is_to_do_it = self.old.subject - self.old.names
        is_about_it = self.shared - who_is_to_do_it and (self.is_mostly_shared or self.tells_of_change)
        return FAIR if is_about_it and not self._swaps_a_term_in_place() else CONTRARY

    def _where_subjects_differ(self) -> float:
        """Mostly both hold, as two services' ports do."""
        if self.new.changes_its_subject:  # "builds are kept for 30 days", "logs went from 30 days to 7"
            return NEVER
        if self.lost <= self.old.subject and (self.new.changes or self.swaps_only_values):  # "Bo is on call now"
            return NEVER if self.old.is_one_of_many else STRONG
        return WEAK if self.tells_of_change and not self._is_parallel() else NEVER

    def _where_it_tells_of_change(self) -> float:
        if not self.shared and self.old.subject != self.new.subject:  # "lives in Denver", "parents moved to Tucson"
            return NEVER
        if self.old.is_one_of_many and not self.swaps_values:  # "plays the piano", "now plays the drums"
            return WEAK
        may_be_about_another_thing = self.new.ended or self.loses_subject or self.gains_subject
        swaps_only_names = self.swaps_names and self.lost <= self.old.names and self.gained <= self.new.names
        if swaps_only_names and not may_be_about_another_thing:  # "is on CircleCI", "is on GitHub Actions now"
            return PLAIN  # to the model, two names have little in common
        if self.swaps_names or self.swaps_values:
            return STRONG if self._shares_a_topic() and not may_be_about_another_thing else GOOD
        if self.shared and self.shared <= self.new.names - self.new.subject:  # "uses Kafka", "updated Kafka's reader"
            return SLIGHT
        return FAIR

    def _where_it_only_restates(self) -> float:
        if self.swaps_only_values:  # "kept for 30 days", "kept for 14 days"
            return WEAK
        if not self._shares_a_topic() or not self.gained or self._only_says_more():
            return CONTRARY
        if self.old.is_one_of_many:  # two allergies
            return WEAK if self.swaps_values and not self._is_parallel() else CONTRARY
        if self.swaps_names and not (self.loses_subject or self.gains_subject):  # "sent by SendGrid", "by Postmark"
            return FAIR
        if self.swaps_values and self.gained - self.new.values:  # "4.99 on the monthly plan", "39.99 on the annual"
            return CONTRARY if self._is_parallel() else WEAK
        if min(len(self.lost), len(self.gained)) > _MOST_REWORDED and not (self.swaps_names or self.swaps_values):
            return CONTRARY  # each says much that the other does not
        return SLIGHT if self._is_parallel() else WEAK

    def _only_says_more(self) -> bool:
        """ "takes a pottery class", "the pottery class is on Wednesdays": all but a plain verb is still there."""
        keeps_the_rest = self.lost.isdisjoint([*self.old.names, *self.old.values, *self.old.in_order[-1:]])
        return len(self.lost) == 1 and keeps_the_rest and len(self.gained) > 1

    def _swaps_a_term_in_place(self) -> bool:
        """ "test the valve scheduler", "tested the fan scheduler"."""
        edits = SequenceMatcher(None, self.old.in_order, self.new.in_order).get_opcodes()
        return len(self.gained) <= _LONGEST_TERM and any(
            edit == "replace"
            and start > 1
            and end - start <= _LONGEST_TERM
            and self.lost.issuperset(self.old.in_order[start:end])
            for edit, start, end, _, _ in edits
        )

    def _is_parallel(self) -> bool:
        """One sentence with other words in its slots is mostly about another thing."""
        return SequenceMatcher(None, self.old.text.lower().split(), self.new.text.lower().split()).ratio() >= 0.5

    def _shares_a_topic(self) -> bool:
        """All that is said of one person is near in meaning, so that name alone is not enough."""
        only_the_subject = len(self.shared) == 1 and self.shared == self.old.subject == self.new.subject
        if only_the_subject:
            return self.swaps_names and len(self.gained) <= _MOST_NEW_BESIDE_A_NAME
        return bool(self.shared)
