/* The C interface of provegraph: that of supraseal-c2, for Filecoin's provers,
 * and that of rapidsnark, for circom's.
 *
 * Any function may be called from any thread, and all calls share one graph.
 * The PROVEGRAPH_ and OTEL_ variables configure it, as they stand when the
 * process starts. After fork(), only the parent may call it. */
#ifndef PROVEGRAPH_H
#define PROVEGRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- supraseal-c2: bellman's keys, on BLS12-381 ----
 *
 * Every field element is in Montgomery form, in little-endian limbs. */

enum {
    PROVEGRAPH_OK = 0,
    PROVEGRAPH_UNSATISFIED = 1, /* the finished proof did not verify */
    PROVEGRAPH_BAD_INPUT = 2,   /* an argument, the key or a setting */
    PROVEGRAPH_FAILURE = 3      /* the device, or memory */
};

/* message is null on success. Otherwise, pass it to free(). */
typedef struct { int code; char *message; } provegraph_error;

/* A counted reference to a .params file. */
typedef struct { void *handle; } provegraph_srs;

typedef struct { uint64_t limbs[4]; } provegraph_scalar;

/* Affine x then y; in b, each has its real part first. */
typedef struct { uint64_t a[12], b[24], c[12]; } provegraph_proof;

/* A bit for each variable of a kind, lowest first, and how many are set. */
typedef struct { const uint64_t *words; size_t bits, ones; } provegraph_density;

/* One partition. The rows need not fill the key's domain. c is never read. */
typedef struct {
    provegraph_density a_aux, b_input, b_aux;
    const provegraph_scalar *a, *b, *c;
    size_t rows;
    const provegraph_scalar *inputs; /* the first is the constant one */
    size_t input_count;
    const provegraph_scalar *aux;
    size_t aux_count;
} provegraph_assignment;

/* Maps a .params, which must not change while it is open, and starts the device.
 * The first proof loads the points. With cache, the key outlives its references,
 * until evict_SRS or until four other files have been cached. */
provegraph_error create_SRS(provegraph_srs *out, const char *path, bool cache);
provegraph_srs clone_SRS(const provegraph_srs *srs);
/* Ends a reference, which may be null. Proofs under way keep the key. */
void drop_SRS(provegraph_srs *srs);
void evict_SRS(const provegraph_srs *srs);

/* Proves count assignments of one circuit, each with its r and s, which may be
 * zero. The two further arguments that cuzk passes are ignored. */
provegraph_error generate_groth16_proofs_c(
    const provegraph_assignment *assignments, size_t count, const provegraph_scalar *r, const provegraph_scalar *s,
    provegraph_proof *proofs, const provegraph_srs *srs);

/* The same in two steps. When the first returns, all that it was given may be
 * freed. mutex and gpu are ignored: the graph picks the card and takes turns at it. */
provegraph_error generate_groth16_proofs_start_c(
    const provegraph_assignment *assignments, size_t count, const provegraph_scalar *r, const provegraph_scalar *s,
    const provegraph_srs *srs, void *mutex, int gpu, void **pending);
/* Waits for the proofs. It ends pending, even if it fails. */
provegraph_error finalize_groth16_proof_c(void *pending, provegraph_proof *proofs);
/* Cancels the proofs instead. */
void destroy_pending_proof(void *pending);

/* A token that is not null, for callers that pass a mutex. It locks nothing. */
void *create_gpu_mutex(void);
void destroy_gpu_mutex(void *mutex);

/* ---- rapidsnark: circom's keys, on BN254 and BLS12-381 ----
 *
 * On an error, message receives as much of the cause as its capacity allows,
 * with a terminator. It may be null. */

#define PROVER_OK 0x0
#define PROVER_ERROR 0x1
#define PROVER_ERROR_SHORT_BUFFER 0x2
#define PROVER_INVALID_WITNESS_LENGTH 0x3

#define VERIFIER_VALID_PROOF 0x0
#define VERIFIER_INVALID_PROOF 0x1
#define VERIFIER_ERROR 0x2

/* Capacities that are enough for the two outputs. */
void groth16_proof_size(unsigned long long *size);
int groth16_public_size_for_zkey_buf(
    const void *zkey, unsigned long long zkey_size, unsigned long long *size, char *message, unsigned long long capacity);
int groth16_public_size_for_zkey_file(
    const char *path, unsigned long long *size, char *message, unsigned long long capacity);

/* Loads a key. Its buffer or file must stay as it is until the prover is destroyed. */
int groth16_prover_create(
    void **prover, const void *zkey, unsigned long long zkey_size, char *message, unsigned long long capacity);
int groth16_prover_create_zkey_file(void **prover, const char *path, char *message, unsigned long long capacity);
void groth16_prover_destroy(void *prover);

/* Proves a .wtns, and writes proof.json and public.json with terminators. Each
 * size is its buffer's capacity on the way in, and the text's length on the way
 * out; with PROVER_ERROR_SHORT_BUFFER, it is the capacity that the text needed. */
int groth16_prover_prove(
    void *prover, const void *wtns, unsigned long long wtns_size,
    char *proof, unsigned long long *proof_size, char *signals, unsigned long long *signals_size,
    char *message, unsigned long long capacity);

/* Create, prove and destroy in one call. */
int groth16_prover(
    const void *zkey, unsigned long long zkey_size, const void *wtns, unsigned long long wtns_size,
    char *proof, unsigned long long *proof_size, char *signals, unsigned long long *signals_size,
    char *message, unsigned long long capacity);
int groth16_prover_zkey_file(
    const char *path, const void *wtns, unsigned long long wtns_size,
    char *proof, unsigned long long *proof_size, char *signals, unsigned long long *signals_size,
    char *message, unsigned long long capacity);

/* Checks three JSON texts, and returns a VERIFIER_ code. It starts no device. */
int groth16_verify(
    const char *proof, const char *signals, const char *verification_key, char *message, unsigned long capacity);

#ifdef __cplusplus
}
#endif

#endif
