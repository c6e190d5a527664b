package scalar

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// Amount is a sum of money as it is written, taken apart: $1,357.84, -12,50 €, (40.00) or USD 7.
type Amount struct {
	// Currency is a sign such as $ or R$, a code such as EUR, or empty.
	Currency []byte
	Digits   []byte
	Negative bool
}

// CutAmount takes the currency and the sign off a number. Any text will do; Value says whether it was a number.
func CutAmount(text []byte) Amount {
	a := Amount{Digits: text}
	a.cutSign()
	if rest := bytes.TrimLeftFunc(a.Digits, inCurrency); len(rest) < len(a.Digits) {
		a.Currency, a.Digits = a.Digits[:len(a.Digits)-len(rest)], Trim(rest)
	} else if rest := bytes.TrimRightFunc(a.Digits, inCurrency); len(rest) < len(a.Digits) {
		a.Currency, a.Digits = a.Digits[len(rest):], Trim(rest)
	}
	if len(a.Currency) > 0 && !isCurrency(a.Currency) {
		return Amount{}
	}
	a.cutSign()
	return a
}

func inCurrency(r rune) bool { return unicode.IsLetter(r) || isCurrencySign(r) }

func isCurrencySign(r rune) bool { return unicode.Is(unicode.Sc, r) }

// cutSign reads a minus before or after the digits, or an accountant's parentheses.
func (a *Amount) cutSign() {
	if a.Negative {
		return
	}
	for _, sign := range [...][2]string{{"-", ""}, {"\u2212", ""}, {"(", ")"}, {"", "-"}} {
		rest, opens := bytes.CutPrefix(a.Digits, []byte(sign[0]))
		rest, closes := bytes.CutSuffix(rest, []byte(sign[1]))
		if opens && closes {
			a.Digits, a.Negative = Trim(rest), true
			return
		}
	}
}

// currencyWords are the abbreviations, and the codes, that stand for a currency with no sign among them.
// The codes are only the usual ones, as any three capitals might be a product's: SKU 100.
var currencyWords = strings.Fields(`kr zł Kč Ft lei Rp RM 円 元 USD EUR GBP JPY CNY CHF CAD AUD NZD INR BRL MXN
	SEK NOK DKK PLN CZK HUF RON TRY ZAR SGD HKD KRW AED SAR ILS THB IDR MYR PHP VND ARS CLP COP NGN KES EGP UAH RUB TWD`)

func isCurrency(word []byte) bool {
	const longestSign = len("CN¥") + 2
	hasSign := len(word) <= longestSign && bytes.ContainsFunc(word, isCurrencySign)
	return hasSign || slices.Contains(currencyWords, View(word))
}

// Value reads the amount with a decimal mark, as Localised does. With 0 the amount must have only one reading,
// as $1,357.84 and 12,50 € do and $1,357 does not, or else be a plain number.
func (a Amount) Value(mark byte) (n float64, ok bool) {
	switch {
	case len(a.Digits) == 0 || a.Digits[0] == '-':
		return 0, false
	case mark != 0:
		n, ok = Localised(a.Digits, mark)
	case len(a.Currency) == 0:
		n, ok = Number(a.Digits)
	default:
		n, ok = Unambiguous(a.Digits)
	}
	if a.Negative && n != 0 {
		n = -n
	}
	return n, ok
}

// Unambiguous reads a number that has the same value with either decimal mark, or that allows only one.
func Unambiguous(text []byte) (float64, bool) {
	withPoint, pointFits := Localised(text, '.')
	withComma, commaFits := Localised(text, ',')
	if pointFits {
		return withPoint, !commaFits || withPoint == withComma
	}
	return withComma, commaFits
}
