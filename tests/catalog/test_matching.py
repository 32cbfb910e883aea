from collections import Counter
from datetime import date

import polars as pl
import pytest

from fadecast.api.ltb import load_catalog
from fadecast.domain.catalog.makers import same_maker
from tests.catalog.support import loaded

CATALOG = """part_number,manufacturer,status,ltb_date,OPN
LM317T,Texas Instruments,Active,,
LM358DR,,Obsolete,,
"PSMN009-100B,118",,Obsolete,,
BAV99,,Obsolete,,
00123456,,Active,,
1.5KE15A,,Active,,
BSC010N04LS,Infineon,NRND,,
IPD200N15N3 G,Infineon,Active,,"IPD200N15N3GATMA1, IPD200N15N3GBTMA1"
FDS4435,onsemi,Active,,
REG117,Alder,Last Time Buy,2027-06-30,
REG117,Corvo,Active,,
"""


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("catalog"), CATALOG)


@pytest.mark.parametrize(
    ("number", "maker", "key"),
    [
        ("LM317T", "TI", "LM317T"),
        ("lm358dr", "Anyone", "LM358DR"),
        ("IPD200N15N3G", None, "IPD200N15N3 G"),
        ("ipd200n15n3gbtma1", "Infineon Technologies AG", "IPD200N15N3 G"),
        ("FDS4435", "Fairchild Semiconductor", "FDS4435"),
        ("REG117", "ALDER Inc.", "REG117@Alder"),
        ("REG117@Corvo", None, "REG117@Corvo"),
    ],
)
def test_a_part_is_found_however_its_number_and_maker_are_spelled(catalog, number, maker, key):
    found = catalog.find(number, maker)
    assert (found.match, found.key) == ("matched", key)
    whole = catalog.forecasts()[key]
    assert found.forecast._asdict() == {name: getattr(whole, name) for name in found.forecast._fields}


@pytest.mark.parametrize(
    ("number", "maker", "suggestion"),
    [
        ("LM317T", "onsemi", "LM317T (Texas Instruments, Active)"),
        ("LM317T/NOPB", None, "LM317T (Texas Instruments, Active)"),
        ("BAV99-7-F", None, "BAV99 (Obsolete)"),
        ("PSMN009-100B", None, "PSMN009-100B,118 (Obsolete)"),
        ("BSC010N04LSATMA1", None, "BSC010N04LS (Infineon, NRND)"),
        ("123456", None, "00123456 (Active)"),
        ("15KE15A", None, "1.5KE15A (Active)"),
        ("REG117", None, "REG117 (Alder, Last Time Buy, LTB 2027-06-30) or REG117 (Corvo, Active)"),
    ],
)
def test_a_near_part_is_suggested_with_its_status_and_lends_no_date(catalog, number, maker, suggestion):
    found = catalog.find(number, maker)
    assert (found.match, found.key, found.forecast) == ("ambiguous", None, None)
    assert suggestion in found.reason


def test_another_part_is_rejected(catalog):
    assert catalog.find("LM3171").match == "rejected"


def test_each_of_two_makers_keeps_its_own_date(catalog):
    assert catalog.find("REG117", "Alder").forecast.ltb_date == date(2027, 6, 30)
    assert catalog.find("REG117", "Corvo").forecast.ltb_date is None


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Vishay", "Vishay Siliconix", True),
        ("TI", "Texas Instruments Incorporated", True),
        ("ON Semiconductor", "onsemi", True),
        ("ST", "STMicroelectronics", True),
        ("AOS", "Alpha & Omega Semiconductor Inc.", True),
        ("Würth Elektronik", "Wuerth Elektronik", True),
        ("Maxim", "Analog Devices Inc./Maxim Integrated", True),
        ("Nexperia USA Inc.", "NEXPERIA B.V.", True),
        ("Good-Ark", "GoodArk Semiconductor", True),
        ("Analog Devices", "Analog Power Inc.", False),
        ("Diodes Incorporated", "Vishay General Semiconductor - Diodes Division", False),
        ("ST", "Stackpole", False),
        ("TI", "Nation", False),
        ("TI", "Toshiba Inc.", False),
        ("Microchip", "Micro Commercial Co", False),
        ("Kamstrup A/S", "Danfoss A/S", False),
        ("Fairchild", "onsemi", False),
    ],
)
def test_makers_names(one, other, same):
    assert same_maker(one, other) == same_maker(other, one) == same


def test_a_distributors_row_does_not_hide_the_makers_notice(tmp_path):
    maker = "part_number,status,OPN\nX1 G,Last Time Buy,X1GATMA1\nX2 G,Active,X2GATMA1;X2GBTMA1\n"
    distributor = "Mfr Part #,Mfr,Product Status\nX1GATMA1,Infineon,Active\nX2GATMA1,Infineon,Obsolete\n"
    catalog = loaded(tmp_path, maker, distributor)
    assert catalog.find("X1GATMA1").forecast.stage == "last_buy"
    assert catalog.find("X2GATMA1").forecast.stage == "ended"
    product = catalog.find("X2 G")
    assert product.forecast.stage == "active"
    assert "X2GATMA1 (Infineon, Obsolete)" in product.reason


def test_old_stock_under_the_old_makers_name_does_not_hide_the_end(tmp_path):
    rows = "MPN,Mfr,Supplier,Status\nF1,Fairchild,Rochester Electronics,Active\nF1,onsemi,onsemi,Obsolete\n"
    assert loaded(tmp_path, rows).find("F1", "Fairchild").forecast.stage == "ended"


def test_a_product_ends_with_the_last_of_its_ordering_codes(tmp_path):
    notices = "OPN,Last Order Date\nIPD200N15N3GATMA1,2027-09-30\nIPD200N15N3GBTMA1,2027-03-31\n"
    found = loaded(tmp_path, CATALOG, notices).find("IPD200N15N3 G", "Infineon")
    assert (found.match, found.forecast.ltb_date) == ("matched", date(2027, 9, 30))


@pytest.mark.parametrize("order", [1, -1])
def test_a_suggestion_is_confirmed_and_a_rename_recorded_by_a_small_file(tmp_path, order):
    names = "part_number,same_as\nBAV99-7-F,BAV99\nLM358DR,LM317T\nOLD,bav99-7-f\nMINE,REG117@Corvo\n"
    catalog = loaded(tmp_path, *[CATALOG, names][::order])
    keys = [catalog.find(number).key for number in ("BAV99-7-F", "LM358DR", "OLD", "MINE")]
    assert keys == ["BAV99", "LM317T", "BAV99", "REG117@Corvo"]
    assert "LM358DR (Obsolete)" in catalog.find("LM358DR").reason
    assert not {"BAV99-7-F", "OLD", "MINE"} & catalog.forecasts().keys()


def test_another_makers_name_is_confirmed_in_the_same_way(tmp_path):
    catalog = loaded(tmp_path, CATALOG, "part_number,manufacturer,same_as\nLM317T,Our Agent,LM317T\n")
    assert catalog.find("LM317T", "Our Agent").forecast.manufacturer == "Texas Instruments"
    assert catalog.find("LM317T").match == "matched"


def test_its_own_number_takes_a_confirmation_back(tmp_path):
    names = [f"part_number,same_as\nBAV99-7-F,{name}\n" for name in ("BAV99", "BAV99-7-F")]
    assert loaded(tmp_path, CATALOG, *names).find("BAV99-7-F").match == "ambiguous"


def test_a_circle_is_refused_and_a_name_for_nothing_is_pointed_out(tmp_path, caplog):
    catalog = loaded(tmp_path, CATALOG, "part_number,same_as\nBAV99,LM358DR\nLM358DR,BAV99\nA,NOWHERE\n")
    assert catalog.find("BAV99").key == catalog.find("LM358DR").key == "LM358DR"
    assert "row 3: row left out: same_as leads from 'LM358DR' in a circle" in caplog.text
    assert "'A' is the same as 'NOWHERE'" in caplog.text
    assert catalog.find("A").match == "ambiguous"


def test_a_distributors_numbers_are_found_in_the_makers_export(shared_data):
    catalog = load_catalog(shared_data / "snapshots" / "infineon-2025-11.csv")
    listed = pl.read_csv(shared_data / "snapshots" / "digikey-150v.csv", infer_schema=False)
    matches = Counter(
        (maker == "Infineon Technologies", catalog.find(number, maker).match)
        for number, maker in listed["Mfr Part #", "Mfr"].unique().rows()
        if maker != "International Rectifier"  # which Infineon took over
    )
    assert (matches[True, "matched"], matches[True, "ambiguous"], matches[False, "matched"]) == (66, 27, 0)
