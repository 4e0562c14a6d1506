from tests.support.gauge import gauge_photo


def write_recording(folder, solids_mg):
    """A recording for the gauge backend, from 0.8 mL in steps of 0.1 mL. None is a bad file."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["image,volume_ml,elapsed_s"]
    for index, mg in enumerate(solids_mg):
        (folder / f"{index}.png").write_bytes(b"torn" if mg is None else gauge_photo(mg))
        lines.append(f"{index}.png,{0.8 + index / 10:.1f},{180 * index}")
    (folder / "recording.csv").write_text("\n".join(lines) + "\n")
    return folder
