"""Fetch the public cohorts' files from pinned sources, and verify them."""

import os
from pathlib import Path

import pooch

from mcnnrf.errors import InputError
from mcnnrf.files import sha256

HOST = "https://raw.githubusercontent.com"
BIOFIND = "delshadv/MRI_MEG_Combination/c2cd51ffead83ee5e6c85a8235361163501c9ddb/MKL/derived"
FOLDERS = {
    "ds004504/participants.tsv": (
        "OpenNeuroDatasets/ds004504/73b1b04c0a8e45e96c6f0682cc077a7919480fc4"
    ),
    "oasis1/OASIS_FS_ASEG.csv": (
        "carpentries-incubator/SDC-BIDS-sMRI/2f38bbd4c0a0a47fda3b4f5770d431df1ac8d835"
        "/_extras/5_OtherFiles"
    ),
    "oasis1/oasis_cross-sectional.csv": (
        "stnava/RMI/553c409f11c20d9004f769e6e80a313f11da60ad/tomfletcher"
    ),
}
SHA256 = {
    "biofind/GRDVARALPHA.csv": ("b31aa5f50a4c0d68412507e6ee59f82786b21b219bff6f8f8852291947dd31e3"),
    "biofind/GRDVARBETA.csv": ("0931554aef9ba61ad72306ba3152be6f609fece630d4ec256d2e178830712eaf"),
    "biofind/GRDVARDELTA.csv": ("20c6dfc2962ca29564cdaaab42724ae46a444131d4889c2a697e5a4a53d2882b"),
    "biofind/GRDVARGAMMA1.csv": (
        "de7b132a8f90db282f3bc214e68f254e71ee6fa6b1c9928616ad60d854679de2"
    ),
    "biofind/GRDVARGAMMA2.csv": (
        "a37db1923993ad54d3c62278ebddfea6d8a437b8ebbf321c6ee50d66feec55f1"
    ),
    "biofind/GRDVARTHETA.csv": ("fc4cd53f6e0d302b7dc31910ee93b33cbb5fb608ce58df1b323ffa121779fc9a"),
    "biofind/ROIdata.csv": ("1a50e99fdfaf3dbbbc6c35f78e8691bdd950ca3e4779ecf3b0b942ba3ffd78ea"),
    "biofind/labels.csv": ("1ac714db20143e09dc71baed5e3e837b8e960ae5e64d60f32c2cdda6160d7bea"),
    "biofind/participants.tsv": (
        "6efd6dd26c24c4a0e35115a47eeed31459ddd166c6bcf103b70de509c44e9e5b"
    ),
    "oasis1/OASIS_FS_ASEG.csv": (
        "2434af35c72f4959c94ee2b514d1e97e718019af63c3a2352b4fc61d8ddb9ff8"
    ),
    "oasis1/oasis_cross-sectional.csv": (
        "2091ee6b8edc0fe2b6d507794cc0e90f0a0b318da497f58a1d357f54a8a9720d"
    ),
    "ds004504/participants.tsv": (
        "bd17cf02ec9733c9029d4a6d977b2918309b3c667ff9ceb1b5dce6e3cebccbc1"
    ),
}


def url_of(name: str) -> str:
    return f"{HOST}/{FOLDERS.get(name, BIOFIND)}/{name.partition('/')[2]}"


def fetch(*datasets: str) -> dict[str, Path]:
    """The datasets' files, from the folder MCNNRF_DATA if that is set, else downloaded once."""
    names = [name for name in SHA256 if name.partition("/")[0] in datasets]
    given = os.environ.get("MCNNRF_DATA")
    folder = Path(given).expanduser() if given else Path(pooch.os_cache("mcnnrf"))
    paths = {name: folder / name for name in names}

    def advice() -> str:
        lacking = [
            n for n, path in paths.items() if not path.is_file() or sha256(path) != SHA256[n]
        ]
        return "".join(f"\n  {url_of(name)}\n    as {paths[name]}" for name in lacking)

    if given:
        if wanted := advice():
            raise InputError(
                f"Files are missing or altered in {folder}, which MCNNRF_DATA names. Unset it to "
                f"have them downloaded, or save:{wanted}"
            )
        return paths
    for name, path in paths.items():
        try:
            pooch.retrieve(url_of(name), f"sha256:{SHA256[name]}", path.name, path.parent)
        except (OSError, ValueError) as error:
            cause = "it arrived altered" if type(error) is ValueError else type(error).__name__
            raise InputError(
                f"{name} could not be downloaded ({cause}). Try again, or fetch these on another "
                f"machine and save:{advice()}\nOr put them in a folder laid out the same way, and "
                "set MCNNRF_DATA to it."
            ) from error
    return paths
