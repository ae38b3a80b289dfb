// Package prepared derives, once for each key, points with which a proof needs four transforms
// in place of six, and a smaller MSM for its quotient. It needs none of the key's secrets, and the
// proofs stay the same, byte for byte. A Prover of package pipelines finds their file beside the key.
//
// # The algebra
//
// Let D be X d/dX on vectors over the domain of n rows: D a = NTT(k ∘ iNTT(a)). Differentiating
// ab - c = h (Xⁿ - 1) gives the quotient on the domain itself:
//
//	n h = (D a) ∘ b + a ∘ (D b) - D c
//
// Let u and v be the constant one's columns of A and B, and a' = a - u and b' = b - v. A row that
// constrains a bit then has a' = b' = 0 whenever that bit is zero. With H the key's points for the
// coefficients of h, and Dᵀ P = iNTT(k ∘ NTT(P)), define
//
//	G = iNTT(H) / n        T(u) = (D u) ∘ G + Dᵀ(u ∘ G)
//
// Then the sum for H is
//
//	⟨(D a') ∘ b' + a' ∘ (D b'), G⟩ + ⟨b, T(u)⟩ + ⟨a', T(v)⟩ - ⟨c, Dᵀ G⟩
//
// G becomes the prepared H. The other three terms are linear in the witness, so the matrices fold
// them into the prepared L, which has a point for the public variables too.
//
// T(u) takes two transforms over points. So if at most one row in 64 has the constant in A, u is taken as zero
// and a' is the whole of a. The same goes for B, which in bellman's SHA-256 seldom has a constant.
//
// A zkey has no C matrix. Since c = a' ∘ b' + u ∘ b + v ∘ a', all but the first of those terms can
// still be folded. Dᵀ G then follows G in the prepared H, and its scalars are -a' ∘ b'.
package prepared
