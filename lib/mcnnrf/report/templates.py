"""The pages' templates. All that is put into one is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined, Template


def template(name: str, **filters: object) -> Template:
    environment = Environment(
        loader=PackageLoader("mcnnrf.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= filters
    return environment.get_template(name)
