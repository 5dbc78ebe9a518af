"""The options that work before or after any command."""


class Options:
    def __init__(self) -> None:
        self.home: str | None = None
        self.project: str | None = None
        self.json = False
        self.rest: list[str] = []
        self.incomplete: str | None = None  # an option that lacks its value

    @classmethod
    def split(cls, arguments: list[str]) -> "Options":
        options, remaining = cls(), iter(arguments)
        for argument in remaining:
            name, equals, value = argument.partition("=")
            if argument == "--":
                options.rest += [argument, *remaining]
            elif argument == "--json":
                options.json = True
            elif name in ("--home", "--project"):
                value = value if equals else next(remaining, "")
                options.json |= value == "--json"
                if not value.strip() or value == "--json":
                    options.incomplete = name
                setattr(options, name[2:], value)
            else:
                options.rest.append(argument)
        return options
