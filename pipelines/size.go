package pipelines

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// Size is a number of bytes. As text, 16GB is decimal, and 16GiB, 16Gi and 16g
// are binary, in any case and with or without a space. A bare number is bytes,
// and "auto" is zero. A plug-in's options may use it too.
type Size int64

// Binary units.
const (
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

const prefixes = "kmgt"

var sizeSyntax = regexp.MustCompile(`^(\d[\d_]{0,30}(?:\.\d{0,30})?|\.\d{1,30})(e\+?\d\d?)?[\s\p{Zs}]*(?:([kmgt])(i?b?)|(b|bytes?))?$`)

// UnmarshalText reads a size. It refuses a bare number under 1 MiB other than
// zero, which has more likely lost its unit than means so few bytes.
func (s *Size) UnmarshalText(text []byte) error {
	lower := strings.ToLower(strings.TrimSpace(string(text)))
	if lower == "auto" {
		*s = 0
		return nil
	}
	parts := sizeSyntax.FindStringSubmatch(lower)
	if parts == nil {
		return fmt.Errorf("bad size %.40q: write it as 512MiB, 1.5GiB or 16GB", text)
	}
	number, _ := new(big.Rat).SetString(strings.ReplaceAll(parts[1], "_", "") + parts[2])
	prefix, base := parts[3], int64(1024)
	if parts[4] == "b" {
		base = 1000
	}
	if prefix != "" {
		number.Mul(number, big.NewRat(power(base, 1+strings.Index(prefixes, prefix)), 1))
	}
	bytes := new(big.Int).Quo(number.Num(), number.Denom())
	switch bare := prefix == "" && parts[5] == ""; {
	case !bytes.IsInt64():
		return fmt.Errorf("bad size %q: it is too large", text)
	case bare && number.Sign() > 0 && Size(bytes.Int64()) < MiB:
		return fmt.Errorf("bad size %q: give a unit, as in %[1]sGiB, %[1]sMiB or %[1]sB", text)
	}
	*s = Size(bytes.Int64())
	return nil
}

func power(base int64, exponent int) int64 {
	return new(big.Int).Exp(big.NewInt(base), big.NewInt(int64(exponent)), nil).Int64()
}

// String returns the size in the largest unit that divides it, or "auto" for zero.
func (s Size) String() string {
	if s == 0 {
		return "auto"
	}
	for i := len(prefixes); i > 0; i-- {
		prefix := strings.ToUpper(prefixes[i-1 : i])
		if unit := power(1024, i); int64(s)%unit == 0 {
			return fmt.Sprintf("%d%siB", int64(s)/unit, prefix)
		}
		if unit := power(1000, i); int64(s)%unit == 0 {
			return fmt.Sprintf("%d%sB", int64(s)/unit, prefix)
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}

// MarshalText returns [Size.String].
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
