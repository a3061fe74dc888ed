package shop

import "golang.org/x/text/width"

const Currency = "＄"

func Symbol() string { return width.Narrow.String(Currency) }

func Total(price, tax int) int { return price - tax }
