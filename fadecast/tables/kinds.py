"""The fields of each kind of table, and the names and units under which files have them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from fadecast.messages.readings import LABELS, LIMITS, NUMBERS, OUTPUTS
from fadecast.spelling.numbers import CURRENCIES, PERCENT, Unit


@dataclass(frozen=True)
class Field:
    name: str
    type: Literal["id", "label", "word", "text", "number", "date", "time"]
    """Spellings of one label are made alike, a word is folded, and ids and text stay as they are."""
    aliases: str = ""
    """Other headers, folded and separated by spaces. Where a file has several, the earliest here wins."""
    units: Mapping[str, Unit] = field(default_factory=dict)
    """What may follow the header or a number, folded."""


@dataclass(frozen=True)
class Kind:
    name: str
    fields: tuple[Field, ...]
    """The first is the key."""
    required: tuple[str, ...]
    vital: tuple[str, ...] = ()
    """Fields that may be empty, but whose row would mislead if an unreadable value were taken as empty."""
    keeps_other_columns: bool = True

    @property
    def key(self) -> str:
        return self.fields[0].name


def _units(names: str, scale: float = 1, offset: float = 0) -> dict[str, Unit]:
    return dict.fromkeys(names.split(), Unit(scale, offset))


PIECES = _units("pcs pc pieces ea each units x")

DEVICE_ID = Field(
    "device_id",
    "id",
    "device ledid serialnumber serialno serial sn sampleid sampleno unitno ledno deviceno lampid dut "
    "led unit sample lamp id",
)
HOURS = Field(
    "hours",
    "number",
    "operatinghours operatingtime hour hrs runhours runtime burnhours onhours ontime testhours testtime elapsedhours "
    "elapsedtime elapsed agingtime ageingtime timeh timehr timehrs timehours th age h",
    _units("h hr hrs hour hours")
    | _units("kh", 1000)
    | _units("d day days", 24)
    | _units("week weeks", 168)
    | _units("min minutes", 1 / 60)
    | _units("s sec seconds", 1 / 3600),
)
RELATIVE_OUTPUT = Field(
    "relative_output",
    "number",
    "reloutput normalizedoutput normalisedoutput relativepower normalizedpower normalisedpower relativeflux "
    "relativeintensity lumenmaintenance fluxmaintenance radiantfluxmaintenance maintenance lightoutput output",
    PERCENT | _units("ratio"),
)
RADIANT_POWER = Field(
    "radiant_power_mw",
    "number",
    "radiantpower radiantflux opticalpower outputpower outputmw powermw fluxmw",
    _units("mw") | _units("w", 1000) | _units("uw", 0.001),
)
# A sensor's values are only ever compared with each other, so none of its units is converted.
SENSOR_UNITS = _units("mwcm2 uwcm2 wcm2 wm2 mwm2 lux lx lm v mv volts counts cts au adc")
SENSOR_OUTPUT = Field(
    "sensor_output",
    "number",
    "irradiance uvirradiance uvintensity intensity illuminance luminousflux uvsensor sensorreading sensorvalue "
    "sensorsignal sensorvoltage photodiode signal lux volts counts output lightoutput",
    SENSOR_UNITS,
)
OUTPUT_WHEN_NEW = Field(
    "output_when_new",
    "number",
    "whennew initialoutput initialpower initialirradiance initialintensity baseline",
    {**SENSOR_UNITS, **RADIANT_POWER.units},
)
TEMPERATURE = Field(
    "temperature_c",
    "number",
    "temperature temp junctiontemperature tj casetemperature casetemp tcase tc ambienttemperature",
    _units("c degc celsius") | _units("k kelvin", 1, -273.15) | _units("f degf fahrenheit", 5 / 9, -160 / 9),
)
CURRENT = Field("current_ma", "number", "current drivecurrent forwardcurrent if", _units("ma") | _units("a", 1000))
PART_NUMBER = Field(
    "part_number",
    "id",
    "mpn manufacturerpartnumber manufacturerpartnumber1 manufacturerpartno manufacturerpn mfrpartnumber mfrpartno "
    "mfrpn mfrno mfgpartnumber mfgpartno mfgpn manfno partno partnum pn ordercode productnumber productid "
    "modelnumber part model sku",
)
MANUFACTURER = Field(
    "manufacturer", "label", "manufacturername manufacturer1 mfr mfg manf maker brand fabricant hersteller"
)

SUPPLY_FIELDS = (
    Field("stock", "number", "instock onhand stockonhand qtyonhand quantityonhand quantityinstock inventory", PIECES),
    Field("on_order", "number", "ordered openorders qtyonorder quantityonorder", PIECES),
    Field("yearly_use", "number", "yearlyusage annualuse annualusage annualdemand yearlydemand eau", PIECES),
    Field("support_until", "date", "endofsupport supportend supportenddate"),
    Field("production_use", "number", "", PIECES),
    Field("failure_rate", "number", "annualfailurerate afr", PERCENT),
    Field("in_service", "number", "quantityinservice unitsinservice installedbase installed", PIECES),
    Field("hours_per_day", "number", "", _units("h hours")),
    Field("qualification_months", "number", "qualmonths qualificationtimemonths", _units("months month mo")),
    Field("order_multiple", "number", "multiple packsize packquantity reelsize spq", PIECES),
    Field("unit_cost", "number", "unitprice costeach priceeach price", CURRENCIES),
    Field("holding_rate", "number", "", PERCENT),
    Field("substitution_cost", "number", "", CURRENCIES),
    Field("substitute_unit_cost", "number", "substituteunitprice", CURRENCIES),
    Field("minor_redesign_cost", "number", "", CURRENCIES),
    Field("major_redesign_cost", "number", "", CURRENCIES),
    Field("used_in", "text", "whereused assembly product products"),
)


def _reading_fields(*spelled: Field) -> tuple[Field, ...]:
    """Every field of `Reading`. One that files have under no other name needs no entry here."""
    fields = {
        name: Field(name, "number" if name in NUMBERS else "label" if name in LABELS else "word") for name in LIMITS
    }
    return tuple((fields | {field.name: field for field in spelled}).values())


READINGS = Kind(
    "readings",
    _reading_fields(
        DEVICE_ID,
        HOURS,
        RELATIVE_OUTPUT,
        RADIANT_POWER,
        SENSOR_OUTPUT,
        OUTPUT_WHEN_NEW,
        TEMPERATURE,
        CURRENT,
        Field("time", "time", "timestamp datetime timeutc measuredat date"),
        PART_NUMBER,
        Field("site", "label", "siteid sitename location plant"),
        Field("unit_id", "id", "reactor reactorid lamphead headid equipment equipmentid"),
        Field("lot", "id", "lotid lotno lotnumber lotcode batch batchid batchno batchnumber productionlot"),
    ),
    required=("device_id",),
    vital=("hours", *OUTPUTS),
    keeps_other_columns=False,
)
UNITS_TESTED = Field(
    "units_tested", "number", "numberofunits numberofunitstested noofunits samplesize numberofsamples", PIECES
)
FAILED_UNITS = Field("failed_units", "number", "numberoffailures nooffailures unitsfailed", PIECES)
TESTS = replace(READINGS, fields=(*READINGS.fields, UNITS_TESTED, FAILED_UNITS))
"""Readings from a lab, in which a device may stand for the mean of a test's units."""
POINTS = Kind(
    "points",
    (replace(DEVICE_ID, aliases=DEVICE_ID.aliases + " unitid"), HOURS, TEMPERATURE, CURRENT),
    ("device_id", "hours"),
    keeps_other_columns=False,
)
PARTS = Kind(
    "parts",
    (
        PART_NUMBER,
        MANUFACTURER,
        Field("family", "label", "productfamily series productline"),
        Field("status", "label", "lifecyclestatus lifecycle partstatus productstatus"),
        Field(
            "introduced",
            "date",
            "introductiondate introdate dateintroduced introduction yearintroduced launchdate releasedate "
            "released launched",
        ),
        Field(
            "ltb_date",
            "date",
            "lasttimebuydate lasttimebuy ltb lastbuydate lastorderdate endofsaledate endofsale discontinueddate "
            "discontinuationdate discontinued eoldate endoflifedate",
        ),
    ),
    required=("part_number",),
    vital=("ltb_date",),
)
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
SUPPLY = Kind("supply", (PART_NUMBER, *SUPPLY_FIELDS), required=("part_number",))
BOM = Kind(
    "bom",
    (
        PART_NUMBER,
        Field(
            "quantity",
            "number",
            "qty quantityperpcb quantityperboard quantityperunit qtyperboard qtyperunit qtyper qnty count",
            PIECES,
        ),
        MANUFACTURER,
        Field("description", "text", "partdescription desc"),
        Field("designator", "text", "designators references reference referencedesignator refdes refs ref"),
        *SUPPLY_FIELDS,
    ),
    required=("part_number",),
    vital=("quantity", *(field.name for field in SUPPLY_FIELDS)),
)

KINDS = {kind.name: kind for kind in (READINGS, POINTS, PARTS, CASES, SUPPLY, BOM)}
