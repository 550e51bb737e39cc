package csv

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/genscore/genscore/internal/formats/number"
)

var (
	fractionPattern = regexp.MustCompile(`^[-+−]?[\d.,]*[.,]\d+([eE][-+]?\d+)?$`)
	// ambiguousMarkPattern matches a number whose mark may be a decimal mark or a thousands separator.
	ambiguousMarkPattern = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)
	// formattedPattern captures the signs, the digits and the percent sign of a number as a spreadsheet displays it.
	formattedPattern        = regexp.MustCompile(`^([-+−]?)\p{Sc}?\pZ?(-?)(\d[\d.,'’\pZ]*?)\pZ?(?:(%)|\p{Sc})?$`)
	groupedDigitsPattern    = regexp.MustCompile(`^[1-9]\d{0,2}([.,'’\pZ]\d{3})+$`)
	spreadsheetErrorPattern = regexp.MustCompile(`^#(N/?[AV]|[A-Z/0]+[!?]|#+$)`)
	// numpyScalarPattern matches a number as NumPy 2 prints it inside a list.
	numpyScalarPattern = regexp.MustCompile(`np\.[a-z]+\d+\(([^()]*)\)`)
)

// parseCell is number.Parse with a decimal mark, Unicode's minus sign and booleans.
func parseCell(cell string, decimal byte) (value float64, reason string, isNumber bool) {
	// Only true, false, inf and nan begin with a letter.
	if len(cell) > 0 && (cell[0]|0x20)-'a' < 26 && strings.IndexByte("tfin", cell[0]|0x20) < 0 {
		return 0, "", false
	}
	// The padding terminates the number and provides the lookahead.
	var buffer [48]byte
	if len(cell) > 0 && cell[0] <= '9' {
		if value, end := number.Scan(append(append(buffer[:0], cell...), "        "...), 0, decimal); end == len(cell) {
			return value, "", true
		}
	}
	switch {
	case strings.EqualFold(cell, "true"):
		return 1, "", true
	case strings.EqualFold(cell, "false"):
		return 0, "", true
	case decimal == ',' && (strings.Contains(cell, ".") || strings.HasSuffix(cell, ",")):
		return 0, "", false
	case decimal == ',':
		cell = strings.Replace(cell, ",", ".", 1)
	}
	return number.Parse([]byte(strings.Replace(cell, "−", "-", 2)))
}

// isCode reports whether a cell that parseCell accepts is text in a table: a boolean, or zero-padded digits.
func isCode(cell string) bool {
	return cell[0]|0x20 == 't' || cell[0]|0x20 == 'f' || len(cell) > 1 && cell[0] == '0' && isInteger(cell)
}

// parseFormattedNumber parses a number with a decimal mark, thousands separators, a currency symbol or a percent sign.
func parseFormattedNumber(cell string, decimal byte) (value float64, ok bool) {
	// Accounting formats write a negative number as (5) or 5-.
	if magnitude, found := strings.CutSuffix(cell, "-"); found {
		cell = "-" + magnitude
	} else if len(cell) > 2 && cell[0] == '(' && cell[len(cell)-1] == ')' {
		cell = "-" + cell[1:len(cell)-1]
	} else if isInteger(strings.TrimPrefix(cell, "+")) {
		return 0, false
	}
	match := formattedPattern.FindStringSubmatch(cell)
	if match == nil {
		return 0, false
	}
	integer, fraction, hasMark := strings.Cut(match[3], string(decimal))
	if !isInteger(integer) && !groupedDigitsPattern.MatchString(integer) || hasMark && !isInteger(fraction) {
		return 0, false
	}
	groups := strings.FieldsFunc(integer, func(r rune) bool { return r < '0' || r > '9' })
	text := match[1] + match[2] + strings.Join(groups, "") + "." + fraction
	if match[4] != "" {
		text += "e-2"
	}
	value, reason, isNumber := parseCell(text, '.')
	return value, isNumber && reason == ""
}

// startsList reports whether cell begins like a list or a tuple. "(5)" is a negative number in accounting.
func startsList(cell string) bool {
	return strings.HasPrefix(cell, "[") || strings.HasPrefix(cell, "(") && strings.Contains(cell, ", ")
}

// splitList splits "[1, 2]", "(1, 2)" or "[1 2]", as pandas saves a list, a tuple or an array. It returns nil for
// other cells, such as the interval "(1, 2]".
func splitList(cell string) []string {
	if !startsList(cell) || !slices.Contains([]string{"[]", "()"}, cell[:1]+cell[len(cell)-1:]) {
		return nil
	}
	inner := cell[1 : len(cell)-1]
	if strings.Contains(inner, "np.") {
		inner = numpyScalarPattern.ReplaceAllString(inner, "$1")
	}
	if !strings.Contains(inner, ",") {
		return strings.Fields(inner)
	}
	items := strings.Split(inner, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

// splitNumericList is splitList for a list that begins with a number.
func splitNumericList(cell string) []string {
	if items := splitList(cell); len(items) > 0 && isValue(items[0]) {
		return items
	}
	return nil
}

// isValue reports whether cell is a number with either decimal mark, or a list that begins with a number.
func isValue(cell string) bool {
	if len(cell) > 2 && startsList(cell) {
		first := strings.TrimLeft(cell[1:], " -")
		return first != "" && first[0]-'0' <= 9 || strings.HasPrefix(first, "np.")
	}
	_, _, isNumber := parseCell(cell, '.')
	if !isNumber {
		_, _, isNumber = parseCell(cell, ',')
	}
	return isNumber
}

// isName reports whether cell could be a column name, and not a malformed or missing number.
func isName(cell string) bool {
	missing := []string{"na", "n/a", "<na>", "null", "none", "missing"}
	return strings.ContainsFunc(cell, unicode.IsLetter) && !isValue(cell) &&
		!slices.Contains(missing, strings.ToLower(cell)) && !spreadsheetErrorPattern.MatchString(cell)
}

// isInteger reports whether cell is only digits, after an optional minus.
func isInteger(cell string) bool {
	digits := strings.TrimPrefix(cell, "-")
	return digits != "" && !strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' })
}

func areIntegers(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isInteger(cell) })
}
