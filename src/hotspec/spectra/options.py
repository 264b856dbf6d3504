"""The options that settle what a file leaves open."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from hotspec.spectra.units import angstroms_in

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ReadOptions(BaseModel):
    """How to read a spectrum. Each option wins over what the file says."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    resolution: Positive | None = None
    """Resolving power, λ/FWHM."""
    fwhm: Positive | None = None
    """Constant instrumental FWHM in Å."""
    hdu: int | str | None = None
    """The FITS extension, by number (from 0) or name."""
    row: Annotated[int, Field(ge=0)] | None = None
    """The row (from 0) of a table or image that holds several spectra."""
    wavelength_column: int | str | None = None
    """Columns are given by name, or by number (from 1)."""
    flux_column: int | str | None = None
    error_column: int | str | None = None
    """Or "none", to estimate the errors from the flux."""
    unit: str | None = None
    """The unit of the wavelengths, such as "nm"."""
    medium: Literal["air", "vacuum"] | None = None
    frame: Literal["barycentric", "heliocentric"] | None = None
    """The frame that the wavelengths are already in: no correction is then applied."""

    @field_validator("hdu", "wavelength_column", "flux_column", "error_column")
    @classmethod
    def _number_or_name(cls, value: int | str | None) -> int | str | None:
        if isinstance(value, str):
            return int(value) if value.strip().isdecimal() else value.strip().lower()
        return value

    @field_validator("medium", "frame", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("unit")
    @classmethod
    def _a_length(cls, value: str | None) -> str | None:
        if value is not None and angstroms_in(value) is None:
            raise ValueError(f"{value!r} is not a wavelength unit; choose from Å, nm, um, m")
        return value

    @model_validator(mode="after")
    def _one_width(self) -> Self:
        if self.resolution is not None and self.fwhm is not None:
            raise ValueError("give --resolution or --fwhm, not both")
        return self

    def for_reading(self) -> dict[str, Any]:
        """The keywords of `read_spectrum`, without those that a subclass adds."""
        return {name: getattr(self, name) for name in ReadOptions.model_fields}
