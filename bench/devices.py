def _files() -> dict[str, Path]:
    return {file.stem: file for folder in (VIRTIO, PCI)
            for file in sorted(folder.glob("*.yml"))}


def names() -> list[str]:
    return list(_files())


def own_file(device: str) -> Path:
    if device in OWN_FILES:
        return Path(OWN_FILES[device])
    text = _files()[device].read_text()
    first = text.partition("\ncoverage:")[2].replace("[", " ").split()
    return Path(next(word for word in first if word != "-").rstrip(",]"))
