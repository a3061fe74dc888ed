from docopt import docopt


def total(words: list[str]) -> int:
    given = docopt("Usage: shop <price> <tax>", words)
    price, tax = int(given["<price>"]), int(given["<tax>"])
    return price - tax
