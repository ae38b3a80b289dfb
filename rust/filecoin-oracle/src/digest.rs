//! A constraint system that keeps only fingerprints, so that the largest circuits fit in memory.
//!
//! Input i has the weight γ^i and private variable j the weight δ^j. A vector's fingerprint is its
//! weighted sum, and a matrix's is the polynomial in ρ whose coefficients are those of its rows,
//! with the last row constant. Neither depends on the order of a row's terms.

use bellperson::{ConstraintSystem, Index, LinearCombination, SynthesisError, Variable};
use blstrs::Scalar;
use ff::Field;
use serde_json::{json, Value};
use sha2::{Digest as _, Sha256};

/// A fixed point that has nothing to do with the circuits.
fn point(name: &str) -> Scalar {
    let mut bytes: [u8; 32] = Sha256::digest(name).into();
    bytes[31] &= 0x3f;
    Scalar::from_bytes_le(&bytes).expect("254 bits are in the field")
}

const LOW_BITS: usize = 14;

/// The inputs, or the private variables.
struct Variables {
    /// The weight of variable i is the product of a low and a high factor.
    low: Vec<Scalar>,
    high: Vec<Scalar>,
    /// For A and B, whether each variable has an entry.
    used: [Vec<bool>; 2],
    values: Scalar,
}

impl Variables {
    fn new(name: &str) -> Self {
        let powers =
            |ratio: Scalar| std::iter::successors(Some(Scalar::ONE), move |x| Some(x * ratio)).take(1 << LOW_BITS);
        let ratio = point(name);
        let (low, high) = (powers(ratio).collect(), powers(ratio.pow_vartime([1 << LOW_BITS])).collect());
        Self { low, high, used: Default::default(), values: Scalar::ZERO }
    }

    fn len(&self) -> usize {
        self.used[0].len()
    }

    fn weight(&self, i: usize) -> Scalar {
        self.low[i % (1 << LOW_BITS)] * self.high[i >> LOW_BITS]
    }

    fn push(&mut self, value: Scalar) -> usize {
        self.values += value * self.weight(self.len());
        self.used.iter_mut().for_each(|side| side.push(false));
        self.len() - 1
    }

    fn density(&self, side: usize) -> Scalar {
        (0..self.len()).filter(|&i| self.used[side][i]).map(|i| self.weight(i)).sum()
    }
}

pub struct Digest {
    inputs: Variables,
    private: Variables,
    rho: Scalar,
    rows: usize,
    matrices: [Scalar; 3],
}

fn text(x: Scalar) -> String {
    hex::encode(x.to_bytes_be())
}

/// `public` is what a verifier derives from the statement, without the constant one.
pub fn of_public(public: &[Scalar]) -> String {
    let mut derived = Variables::new("inputs");
    for value in [Scalar::ONE].iter().chain(public) {
        derived.push(*value);
    }
    text(derived.values)
}

impl Digest {
    pub fn finish(self, public: &[Scalar]) -> Value {
        assert_eq!(of_public(public), text(self.inputs.values), "the circuit's inputs are not the verifier's");
        json!({
            "constraints": self.rows, "inputs": self.inputs.len(), "private": self.private.len(),
            "a": text(self.matrices[0]), "b": text(self.matrices[1]), "c": text(self.matrices[2]),
            // Every input has an entry in A, in a row that the prover adds.
            "density_a": text(self.private.density(0)), "density_b": text(self.inputs.density(1) + self.private.density(1)),
            "public": text(self.inputs.values), "witness": text(self.private.values),
        })
    }
}

impl ConstraintSystem<Scalar> for Digest {
    type Root = Self;

    fn new() -> Self {
        let mut inputs = Variables::new("inputs");
        inputs.push(Scalar::ONE);
        Self { inputs, private: Variables::new("private"), rho: point("rows"), rows: 0, matrices: [Scalar::ZERO; 3] }
    }

    fn alloc<F, A, AR>(&mut self, _: A, value: F) -> Result<Variable, SynthesisError>
    where
        F: FnOnce() -> Result<Scalar, SynthesisError>,
    {
        Ok(Variable::new_unchecked(Index::Aux(self.private.push(value()?))))
    }

    fn alloc_input<F, A, AR>(&mut self, _: A, value: F) -> Result<Variable, SynthesisError>
    where
        F: FnOnce() -> Result<Scalar, SynthesisError>,
    {
        Ok(Variable::new_unchecked(Index::Input(self.inputs.push(value()?))))
    }

    fn enforce<A, AR, LA, LB, LC>(&mut self, _: A, a: LA, b: LB, c: LC)
    where
        LA: FnOnce(LinearCombination<Scalar>) -> LinearCombination<Scalar>,
        LB: FnOnce(LinearCombination<Scalar>) -> LinearCombination<Scalar>,
        LC: FnOnce(LinearCombination<Scalar>) -> LinearCombination<Scalar>,
    {
        let zero = LinearCombination::zero;
        for (side, row) in [a(zero()), b(zero()), c(zero())].iter().enumerate() {
            self.matrices[side] *= self.rho;
            for (variable, coefficient) in row.iter().filter(|(_, k)| !k.is_zero_vartime()) {
                let (variables, i) = match variable.get_unchecked() {
                    Index::Input(i) => (&mut self.inputs, i),
                    Index::Aux(i) => (&mut self.private, i),
                };
                self.matrices[side] += variables.weight(i) * coefficient;
                if let Some(used) = variables.used.get_mut(side) {
                    used[i] = true;
                }
            }
        }
        self.rows += 1;
    }

    fn push_namespace<NR, N>(&mut self, _: N) {}

    fn pop_namespace(&mut self) {}

    fn get_root(&mut self) -> &mut Self {
        self
    }
}
