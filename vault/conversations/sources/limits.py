"""How much a reader takes in, and the reasons that it gives for passing something over."""

MEGABYTE = 1_000_000
CHUNK = 1 << 20
START_BYTES = 1 << 18  # by which a file is recognised
MAX_JSON = 64 * MEGABYTE  # of one line, or of one conversation in an export: what is parsed at once
# Parsed, an empty object or list takes over twenty times its size. Past this many, they must not be mostly empty.
MANY_CONTAINERS, LEAST_CHARACTERS_A_CONTAINER = 1_000_000, 10
MAX_HELD = 16 * MEGABYTE  # of kept text: more of one reply is left out
LONGEST_DEED = 400  # characters in the line for a command or a changed file
MAX_EXPANDED = 8_000 * MEGABYTE  # of the conversations in one zip
MAX_RATIO = 200  # real exports shrink to between a fifth and a twentieth
ANY_RATIO_UP_TO = 64 * MEGABYTE

TOO_LONG = f"it is larger than the limit of {MAX_JSON // MEGABYTE} MB, or is mostly brackets"
BROKEN = "it is not a JSON object"
CUT_OFF = "the file ends in the middle of it"
UNKNOWN = "it is a line of an unknown kind"
NO_MESSAGES = "it holds no conversation"
