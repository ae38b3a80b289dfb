package lowered

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// library names the functions of circom's field library, which follow the imports.
var library = strings.Fields(`
	int_copy int_zero int_isZero int_one int_eq int_gt int_gte int_add int_sub int_mul int_square
	int_squareOld int__mul1 int__add1 int_div int_inverseMod
	F1m_add F1m_sub F1m_neg F1m_mReduct F1m_mul F1m_square F1m_squareOld F1m_toMontgomery F1m_fromMontgomery
	F1m_isNegative F1m_inverse F1m_one F1m_load F1m_timesScalar F1m_exp F1m_sqrt F1m_isSquare
	copy copyn isTrue rawCopyS2L toMontgomery toNormal toLongNormal isNegative neg getLsb32 toInt
	add sub eqR gtR eq neq gt geq lt leq mul idiv mod inv div pow
	fixedShl fixedShr rawgetchunk rawshll rawshrl adjustBinResult rawshl rawshr shl shr
	rawbandl band rawborl bor rawbxorl bxor rawbnotl bnot land lor lnot`)

var operators = map[string]number.Op{
	"add": number.Add, "sub": number.Sub, "mul": number.Mul, "div": number.Div, "pow": number.Pow,
	"idiv": number.Quotient, "mod": number.Remainder,
	"eq": number.Eq, "neq": number.Neq, "lt": number.Lt, "gt": number.Gt, "leq": number.Leq, "geq": number.Geq,
	"land": number.And, "lor": number.Or, "shl": number.Shl, "shr": number.Shr,
	"band": number.BitAnd, "bor": number.BitOr, "bxor": number.BitXor,
}

// These cells lie in the field library's scratch space, so a calculator has no use for them here.
const (
	zeroCell = 8 + iota*CellSize
	temporaryCell
	// SpareCell and the one after it are free for an interpreter's use.
	SpareCell
)

// libraryEnd is the address above the field library's constants.
const libraryEnd = 1984

// knownLibraries has the digests of the libraries whose arithmetic package number
// has been compared with. circom 2.0 to 2.2 write the same one for a curve.
var knownLibraries = map[string]curve.Curve{
	"1901879d51e9284d8a31e3009c6ba4dbe6d1331eb106c5f775069b2bdc2d777d": curve.BN254,
	"3d0e04ee41c4dc9ab4bb0662dbdad78f18a005f6d20ac41cbc623789fa6d50c3": curve.BLS12381,
}

// recognize returns the curve of a module's field library.
func recognize(m *wasm.Module) (curve.Curve, error) {
	var text []byte
	for i := m.Imports; i < min(m.Imports+len(library), len(m.Functions)); i++ {
		for in := range m.Functions[i].Instructions() {
			if in.Opcode == wasm.Call {
				in.Immediate -= int64(m.Imports)
			}
			text = binary.AppendVarint(append(text, byte(in.Opcode)), in.Immediate)
		}
	}
	for _, segment := range m.Data {
		if segment.Address != StackPointer && segment.Address < libraryEnd {
			text = append(binary.AppendUvarint(text, uint64(segment.Address)), segment.Bytes...)
		}
	}
	digest := sha256.Sum256(text)
	c, known := knownLibraries[hex.EncodeToString(digest[:])]
	if !known {
		return 0, errors.New("its field arithmetic is not that of circom 2.0 to 2.2")
	}
	return c, nil
}
