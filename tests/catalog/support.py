from fadecast.api.ltb import load_catalog

TODAY = "2027-01-01"


def written(folder, *texts, names=()):
    paths = [folder / name for name in names or (f"file{n}.csv" for n in range(len(texts)))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    return paths


def loaded(folder, *texts, names=()):
    return load_catalog(written(folder, *texts, names=names), as_of=TODAY)
