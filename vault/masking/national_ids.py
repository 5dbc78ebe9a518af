"""People's national ids that have a checksum, which `stdnum` tests. Each is masked only if the policy names it."""

import importlib
import keyword
from collections.abc import Callable

from vault.masking.patterns import END, START, Finder, finder

# How each is written, by its name in `stdnum`. A space stands for one optional separator.
_LAYOUTS = {
    "ar.cuit": r"\d\d \d{8} \d",
    "at.vnr": r"\d{4} \d\d \d\d \d\d",
    "au.tfn": r"\d{3} \d{3} \d{2,3}",
    "be.nn": r"\d\d \d\d \d\d \d{3} \d\d",
    "bg.egn": r"\d{6} \d{3} \d",
    "br.cpf": r"\d{3} \d{3} \d{3} \d\d",
    "ca.sin": r"\d{3} \d{3} \d{3}",
    "ch.ssn": r"756 \d{4} \d{4} \d\d",
    "cl.rut": r"\d\d? \d{3} \d{3} [\dK]",
    "cn.ric": r"\d{17}[\dX]",
    "cz.rc": r"\d{6} \d{4}",
    "de.idnr": r"\d\d \d{3} \d{3} \d{3}",
    "do.cedula": r"\d{3} \d{7} \d",
    "ec.ci": r"\d{9} \d",
    "ee.ik": r"\d{11}",
    "es.dni": r"\d\d \d{3} \d{3} [A-Z]",
    "es.nie": r"[XYZ] \d{7} [A-Z]",
    "fi.hetu": r"\d{6}[-+A-FU-Y]\d{3}[\dA-Y]",
    "fr.nir": r"\d \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d",
    "gb.nhs": r"\d{3} \d{3} \d{4}",
    "gb.utr": r"\d{5} \d{5}",
    "gr.amka": r"\d{11}",
    "hr.oib": r"\d{11}",
    "ie.pps": r"\d{7} [A-W][A-Z]?",
    "il.idnr": r"\d{7,8} \d",
    "in.aadhaar": r"\d{4} \d{4} \d{4}",
    "is.kennitala": r"\d{6} \d{4}",
    "it.codicefiscale": r"[A-Z]{3} [A-Z]{3} [\dL-V]{2}[A-T][\dL-V]{2} [A-Z][\dL-V]{3} [A-Z]",
    "jp.in": r"\d{4} \d{4} \d{4}",
    "kr.rrn": r"\d{6} \d{7}",
    "lt.asmens": r"\d{11}",
    "mx.curp": r"[A-Z]{4}\d{6}[A-Z]{6}[\dA-Z]\d",
    "nl.bsn": r"\d{4} \d\d \d{3}|\d{3} \d{3} \d{3}",
    "no.fodselsnummer": r"\d{6} \d{5}",
    "nz.ird": r"\d{2,3} \d{3} \d{3}",
    "pl.pesel": r"\d{11}",
    "pt.nif": r"\d{3} \d{3} \d{3}",
    "ro.cnp": r"\d{13}",
    "ru.inn": r"\d{12}",
    "se.personnummer": r"(?:\d\d)?\d{6}[-+]?\d{4}",
    "si.emso": r"\d{13}",
    "sk.rc": r"\d{6} \d{4}",
    "th.pin": r"\d \d{4} \d{5} \d\d \d",
    "tr.tckimlik": r"\d{11}",
    "ua.rntrc": r"\d{10}",
    "za.idnr": r"\d{6} \d{4} \d\d \d",
}
_SEPARATOR = r"[-./ \xa0]"


def checker(name: str) -> Callable[[str], bool]:
    module = ".".join(f"{part}_" if keyword.iskeyword(part) else part for part in name.split("."))
    is_valid: Callable[[str], bool] = importlib.import_module(f"stdnum.{module}").is_valid
    return is_valid


def _ids(name: str) -> Finder:
    def is_valid(written: str) -> bool:
        # The Finnish and Swedish ids tell the century by their separator.
        compact = written if " " not in _LAYOUTS[name] else "".join(filter(str.isalnum, written))
        return checker(name)(compact)

    # Candidates overlap, as an id may stand beside another number. A part of a decimal or a UUID is none.
    layout = _LAYOUTS[name].replace(" ", f"{_SEPARATOR}?")
    return finder(rf"{START}(?<!\d[-.])(?=((?i:{layout})){END}(?![-.]\d))", is_valid)


FINDERS = {name: _ids(name) for name in _LAYOUTS}
