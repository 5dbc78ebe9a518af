"""How much a call does besides its own job. That depends on who waits for it: a program, a person or a host."""

from dataclasses import dataclass, replace
from math import inf


@dataclass(frozen=True)
class Patience:
    # How long a recall waits for a model's download. 0 starts none, and None waits for as long as it moves.
    download_seconds: float | None = None
    # A read first makes the vectors that are missing, and examines new memories, unless there are more than this.
    most_to_catch_up_on: float = inf
    # Time for the vectors of memories that came as a side effect, such as a promotion.
    vector_seconds_after_writing: float = 1
    # Time for the vectors of memories that a sync, a restore or a repair brought.
    vector_seconds_after_receiving: float = 0
    # A look at conversations first takes in what the hosts have added, if the policy has them followed.
    follows_before_reading: bool = True
    # Any local model but the default one takes many seconds to load.
    loads_slow_models: bool = True
    # Ending an erase that another process left unfinished rewrites the whole file.
    clears_traces_on_opening: bool = True
    # For each answer of the keychain, which may be stopped or be asking its owner for a password.
    keychain_seconds: float = 10


LIBRARY = Patience()
COMMAND = Patience(vector_seconds_after_receiving=10)
# A person is there to type that password, and can give up with Ctrl-C.
COMMAND_ON_A_TERMINAL = replace(COMMAND, keychain_seconds=120)
# Its background threads download and catch up, so its calls need not.
SERVER = Patience(
    download_seconds=15, most_to_catch_up_on=256, vector_seconds_after_writing=0, follows_before_reading=False
)
# It catches up in the background as a server does, but its owner is typing.
PAGE = replace(SERVER, download_seconds=1, follows_before_reading=True)
# It holds up the user's prompt, and has a deadline.
HOOK = Patience(
    download_seconds=0,
    most_to_catch_up_on=0,
    vector_seconds_after_writing=0,
    loads_slow_models=False,
    clears_traces_on_opening=False,
    keychain_seconds=4,  # so that there is time left to say why it has nothing
)
