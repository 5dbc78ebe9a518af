"""Values that stand in a list below the line that announces them, as under "The passwords are:"."""

from vault.masking.patterns import Finder, Spans, regex

_LINE = r"(?m)^(?P<indent>[ \t]*+)(?P<marker>(?:[-*+\u2022]|\d{1,3}[.)])[ \t]++)?(?P<text>\S[^\n]*+)"
_LONGEST_LEAD = 120


def also_in_lists(find: Finder, keywords: str) -> Finder:
    """Each item is read as if it stood right behind that line."""

    def find_both(text: str) -> Spans:
        yield from find(text)
        lead, margin = "", None
        for line in regex(_LINE).finditer(text) if "\n" in text else ():
            margin = len(line["indent"]) if margin is None else margin  # that of the list's first item
            if lead and line["marker"] and len(line["indent"]) >= margin:
                shift = line.start("text") - len(lead)
                spans = find(lead + line["text"])
                yield from ((start + shift, end + shift) for start, end in spans if start >= len(lead))
            else:
                lead = ""
            ending = line["text"].rstrip("*_ \r")[-_LONGEST_LEAD:]
            if ending.endswith(":") and regex(f"(?i){keywords}").search(ending):
                lead, margin = f"{ending} ", None

    return find_both
