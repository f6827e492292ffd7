"""Names that plainly mean a clinical score or a diagnosis. Every word must fit.

So `MMSE_total` is a score, and `MMSE_date`, `memory_clinic` and `ace_inhibitor` are not.
"""

import re

SCORE = (
    "mmse|mmst|mms|moca|cdr|adas|faq|ace|i?adl|adcs|npi|gds|fab|r?avlt|cerad|tmt|cdt|fcsrt|bnt|pacc"
    "|ados|adi|srs|scq|fluency|recall|clock|naming|cognition|cognitive|memory|executive|language"
    "|attention|visuospatial|severity|onset|disease"
)
OF_A_SCORE = (
    "total|tot|sum|score|scores|global|glob|sb|sob|raw|composite|cog|nacc|test|drawing|verbal"
    "|delayed|immediate|learning|forgetting|years|months|since|symptom|duration|i+|[abcqrtz]"
)
DIAGNOSIS = (
    "diagnos(?:is|e|tic|tico)|dx|gr[ou]+pp?[eo]?|label|class|status|case|ad|dementia|icd|dsm"
)
OF_A_DIAGNOSIS = "clinical|primary|final|text|name|code|num|is|has|control|patient|subtype|iv|tr"
ANY_VISIT = "bl|baseline|screening"


def _reads_as(name: str, core: str, further: str) -> bool:
    words = re.findall(r"[^\W\d_]+", name.lower())
    around = f"(?:{further}|{ANY_VISIT})"
    named = [bool(re.fullmatch(f"(?:nacc)?(?:{core}){around}{{0,2}}", word)) for word in words]
    rest = (word for word, fits in zip(words, named, strict=True) if not fits)
    return any(named) and all(re.fullmatch(around, word) for word in rest)


def is_score(name: str) -> bool:
    return _reads_as(name, SCORE, OF_A_SCORE)


def is_diagnosis(name: str) -> bool:
    return _reads_as(name, DIAGNOSIS, OF_A_DIAGNOSIS)
