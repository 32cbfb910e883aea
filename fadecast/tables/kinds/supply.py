"""The columns of supply, BOMs, products and cases."""

from dataclasses import replace

from fadecast.models.periods import MONTH_DAYS, YEAR_DAYS
from fadecast.spelling.numbers import CURRENCIES, PERCENT
from fadecast.tables.kinds.field import MANUFACTURER, PART_NUMBER, PIECES, Field, Kind, units

MOST_SOURCES = 5  # in a BOM's numbered columns
_MONTHS = (
    units("months month mo")
    | units("years year yr yrs", 12)
    | units("weeks week wk wks", 7 / MONTH_DAYS)
    | units("days day", 1 / MONTH_DAYS)
)
_WEEKS = units("weeks week wk wks w") | units("days day d", 1 / 7) | units("months month mo", MONTH_DAYS / 7)
_HOURS = units("h hr hrs hours") | units("kh", 1000) | units("years year yr yrs", 24 * YEAR_DAYS)
_OUR_STOCK = "onhand stockonhand qtyonhand quantityonhand onhandqty onhandquantity ownstock ourstock"
_ANY_STOCK = "instock quantityinstock qtyinstock stockqty stockquantity stocklevel inventory"

DESCRIPTION = Field("description", "text", "partdescription desc")
SUPPORT_UNTIL = Field("support_until", "date", "endofsupport supportend supportenddate endofservice")
FAILURE_RATE = Field("failure_rate", "number", "annualfailurerate afr", PERCENT)
STOCK = Field("stock", "number", f"{_OUR_STOCK} {_ANY_STOCK}", PIECES)
FIT = Field("failure_rate_fit", "number", "fitrate fits", units("fit"))
UNIT_COST = Field("unit_cost", "number", "unitprice costeach priceeach standardcost price", CURRENCIES)
SUPPLY_FIELDS = (
    STOCK,
    Field("on_order", "number", "ordered openorders qtyonorder quantityonorder", PIECES),
    Field("yearly_use", "number", "yearlyusage annualuse annualusage annualdemand yearlydemand eau", PIECES),
    SUPPORT_UNTIL,
    Field("production_use", "number", "", PIECES),
    FAILURE_RATE,
    FIT,
    Field("mtbf_hours", "number", "mtbf mttf", _HOURS),
    Field("in_service", "number", "quantityinservice unitsinservice installedbase installed", PIECES),
    Field("hours_per_day", "number", "", units("h hours")),
    Field("qualification_months", "number", "qualmonths qualificationtimemonths qualificationtime", _MONTHS),
    Field("order_multiple", "number", "multiple packsize packquantity reelsize spq", PIECES),
    Field(
        "minimum_order",
        "number",
        "moq minimumorderquantity minimumorderqty minorderqty minorder minimumquantity minqty",
        PIECES,
    ),
    Field("lead_time_weeks", "number", "leadtime factoryleadtime manufacturerleadtime standardleadtime", _WEEKS),
    Field("shelf_life_months", "number", "shelflife storagelife", _MONTHS),
    UNIT_COST,
    Field("price_breaks", "text", "pricebreak pricetiers"),
    Field("holding_rate", "number", "carryingrate", PERCENT),
    Field("gap_cost_per_month", "number", "gapcost", CURRENCIES),
    Field("substitution_cost", "number", "", CURRENCIES),
    Field("substitute_unit_cost", "number", "substituteunitprice", CURRENCIES),
    Field("minor_redesign_cost", "number", "", CURRENCIES),
    Field("major_redesign_cost", "number", "", CURRENCIES),
    Field("used_in", "text", "whereused assembly product products"),
)
PRODUCT_FIELDS = (
    Field("builds_per_year", "number", "buildrate annualbuilds yearlybuilds annualvolume annualproduction", PIECES),
    Field("production_until", "date", "endofproduction productionend productionenddate"),
    Field("products_in_service", "number", "", PIECES),
    Field("redesign_cost", "number", "", CURRENCIES),
    Field("redesign_cost_per_part", "number", "", CURRENCIES),
    Field("redesign_months", "number", "redesigntime", _MONTHS),
)


def _with(fields: tuple[Field, ...], **more_aliases: str) -> tuple[Field, ...]:
    return tuple(replace(field, aliases=f"{field.aliases} {more_aliases.get(field.name, '')}") for field in fields)


def _numbered(field: Field, number: int) -> Field:
    """The field of a further source, such as MPN 2. The second is also called the alternate."""
    words = [field.name.replace("_", ""), *(alias for alias in field.aliases.split() if not alias.endswith("1"))]
    aliases = [f"{word}{number}" for word in words]
    for prefix in ("alt", "alternate", "alternative"):
        aliases += [f"{prefix}{word}{number - 1}" for word in words] + [prefix + word for word in words if number == 2]
    return Field(f"{field.name}_{number}", field.type, " ".join(aliases))


CASES = Kind(
    "cases",
    (
        Field("case_id", "id", "case caseno casenumber id"),
        PART_NUMBER,
        Field("resolution", "text", "solution decision"),
        Field("ltb_date", "date", "lasttimebuydate lastbuydate"),
    ),
    required=(),
    vital=("ltb_date",),
)
SUPPLY = Kind(
    "supply",
    (
        PART_NUMBER,
        MANUFACTURER,
        DESCRIPTION,
        *_with(SUPPLY_FIELDS, stock="quantity qty", failure_rate_fit="fit"),
        Field("lot", "text", "lotno lotnumber lotcode batch batchno batchnumber datecode"),
        Field("location", "text", "bin binlocation storagelocation warehouse store site"),
    ),
    required=("part_number",),
    vital=tuple(field.name for field in SUPPLY_FIELDS),
    keeps_faulty_rows=True,
)
PRODUCTS = Kind(
    "products",
    (
        Field("product", "id", "productname assembly usedin bom name"),
        *_with(PRODUCT_FIELDS, products_in_service="inservice installedbase unitsinservice"),
        SUPPORT_UNTIL,
        FAILURE_RATE,
    ),
    required=("product",),
    vital=tuple(field.name for field in (*PRODUCT_FIELDS, SUPPORT_UNTIL, FAILURE_RATE)),
    keeps_other_columns=False,
    keeps_faulty_rows=True,
)

_STATUS = Field(
    "status",
    "text",
    "lifecyclestatus manufacturerlifecycle1 manufacturerlifecycle lifecycle lifecycle1 productstatus partstatus "
    "lifecyclestage lifecyclephase lifecyclestate",
)
_MAKERS_NUMBERS = "mpn1 " + " ".join(
    maker + number + first
    for maker in ("manufacturer", "manufacturers", "mfr", "mfg", "manf")
    for number in ("partnumber", "partno", "pn", "no")
    for first in ("", "1")
)
_SOURCE = (PART_NUMBER, MANUFACTURER, _STATUS)
BOM = Kind(
    "bom",
    (
        *_SOURCE,
        Field("mpn", "text", _MAKERS_NUMBERS, is_runner_up=True),  # beside a firm's own part number
        Field(
            "quantity",
            "number",
            "qty quantityperpcb quantityperboard quantityperunit quantityperassembly quantityper qtyperboard "
            "qtyperunit qtyperassembly qtyper qnty count",
            PIECES,
        ),
        DESCRIPTION,
        Field(
            "designator",
            "text",
            "designators references reference referencedesignator referencedesignators refdes refs ref",
        ),
        Field("level", "text", "bomlevel lvl lev indentlevel structurelevel"),
        Field("item", "text", "itemno itemnumber"),
        Field("parent", "text", "parentpartnumber parentpart parentitem parentassembly"),
        Field("make_or_buy", "text", "makebuy procurementtype"),
        Field(
            "do_not_populate",
            "text",
            "dnp dnf dni dnm donotfit donotplace donotinstall donotmount notfitted nofit nopop nostuff",
        ),
        Field("fitted", "text", "populate populated fit mount mounted place install stuff assemble"),
        Field(
            "alternates",
            "text",
            "alternate alternatives alternative alt isalternate substitutes substitute secondsource",
        ),
        Field("ltb_date", "date", "lasttimebuydate lasttimebuy ltb lastbuydate lastorderdate"),
        *(_numbered(field, number) for number in range(2, MOST_SOURCES + 1) for field in _SOURCE),
        *(
            replace(field, aliases=_ANY_STOCK) if field.name == "stock" else field
            for field in _with(SUPPLY_FIELDS, unit_cost="supplierunitprice1 supplierunitprice", used_in="productname")
        ),
        Field("on_hand", "number", _OUR_STOCK, PIECES),
        *PRODUCT_FIELDS,
    ),
    required=("part_number",),
    # A price such as "on request" must not cost the line its place in the plan.
    vital=(
        "quantity",
        "ltb_date",
        "on_hand",
        *(one.name for one in (*SUPPLY_FIELDS, *PRODUCT_FIELDS) if one != UNIT_COST),
    ),
    keeps_faulty_rows=True,
)
