// Calls every function of provegraph.h, and exits with 1 at the first surprise.
//   symbols BELLMAN_DIR CIRCOM_DIR        prints a circom proof and its signals
//   symbols BELLMAN_DIR                   prints the error of opening the key
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "provegraph.h"

#define CHECK(condition) \
    if (!(condition)) { fprintf(stderr, "line %d: %s\n", __LINE__, #condition); exit(1); }

typedef struct { void *data; size_t size; } file;

static const char *bellman, *circom;

static char *join(const char *dir, const char *name) {
    char *path = malloc(strlen(dir) + strlen(name) + 2);
    sprintf(path, "%s/%s", dir, name);
    return path;
}

static file slurp(const char *dir, const char *name) {
    FILE *in = fopen(join(dir, name), "rb");
    CHECK(in && fseek(in, 0, SEEK_END) == 0);
    file f = {NULL, ftell(in)};
    f.data = calloc(f.size + 1, 1);
    rewind(in);
    CHECK(fread(f.data, 1, f.size, in) == f.size && fclose(in) == 0);
    return f;
}

static provegraph_density density(const char *name, size_t bits) {
    provegraph_density d = {slurp(bellman, name).data, bits, 0};
    for (size_t i = 0; i < (bits + 63) / 64; i++) d.ones += __builtin_popcountll(d.words[i]);
    return d;
}

static provegraph_assignment assignment(void) {
    file a = slurp(bellman, "a.bin"), inputs = slurp(bellman, "inputs.bin"), aux = slurp(bellman, "aux_values.bin");
    return (provegraph_assignment){
        density("a_aux_density.bin", aux.size / 32), density("b_input_density.bin", inputs.size / 32),
        density("b_aux_density.bin", aux.size / 32),
        a.data, slurp(bellman, "b.bin").data, NULL, a.size / 32, inputs.data, inputs.size / 32, aux.data, aux.size / 32};
}

static bool succeeds(provegraph_error e) {
    if (e.code) fprintf(stderr, "error %d: %s\n", e.code, e.message);
    return e.code == PROVEGRAPH_OK && e.message == NULL;
}

static bool fails(provegraph_error e, int code, const char *cause) {
    bool as_expected = e.code == code && strstr(e.message, cause);
    free(e.message);
    return as_expected;
}

static void *prove_both_ways(void *shared) {
    provegraph_srs srs = clone_SRS(shared);
    provegraph_assignment x = assignment();
    provegraph_scalar *r = slurp(bellman, "r.bin").data, *s = slurp(bellman, "s.bin").data;
    provegraph_proof proofs[2], *expected = slurp(bellman, "expected_proof.bin").data;
    CHECK(succeeds(generate_groth16_proofs_c(&x, 1, r, s, &proofs[0], &srs)));

    void *mutex = create_gpu_mutex(), *pending, *cancelled;
    CHECK(mutex && succeeds(generate_groth16_proofs_start_c(&x, 1, r, s, &srs, mutex, 0, &cancelled)));
    destroy_pending_proof(cancelled);
    CHECK(fails(finalize_groth16_proof_c(cancelled, proofs), PROVEGRAPH_BAD_INPUT, "destroyed"));
    CHECK(succeeds(generate_groth16_proofs_start_c(&x, 1, r, s, &srs, mutex, -1, &pending)));
    memset((void *)x.a, 0xff, 32 * x.rows);
    memset((void *)x.b, 0xff, 32 * x.rows);
    memset(r, 0xff, 32);
    memset(s, 0xff, 32);
    memset(&x, 0xff, sizeof x);
    drop_SRS(&srs);
    CHECK(succeeds(finalize_groth16_proof_c(pending, &proofs[1])));
    destroy_gpu_mutex(mutex);
    CHECK(!memcmp(&proofs[0], expected, sizeof *expected) && !memcmp(&proofs[1], expected, sizeof *expected));
    return NULL;
}

static void supraseal(void) {
    provegraph_srs srs;
    CHECK(fails(create_SRS(&srs, NULL, false), PROVEGRAPH_BAD_INPUT, "null"));
    drop_SRS(&srs);
    CHECK(succeeds(create_SRS(&srs, join(bellman, "circuit.params"), true)));
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) CHECK(pthread_create(&threads[i], NULL, prove_both_ways, &srs) == 0);
    for (int i = 0; i < 3; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    evict_SRS(&srs);

    provegraph_assignment x = assignment();
    provegraph_scalar zero = {{0}};
    provegraph_proof proof;
    x.b = x.a;
    CHECK(fails(generate_groth16_proofs_c(&x, 1, &zero, &zero, &proof, &srs), PROVEGRAPH_UNSATISFIED, "does not satisfy"));
    x.b = (void *)8192;
    CHECK(fails(generate_groth16_proofs_c(&x, 1, &zero, &zero, &proof, &srs), PROVEGRAPH_BAD_INPUT, "outside the process"));
    drop_SRS(&srs);
    CHECK(fails(generate_groth16_proofs_c(&x, 1, &zero, &zero, &proof, &srs), PROVEGRAPH_BAD_INPUT, "dropped"));
}

static void rapidsnark(void) {
    char *path = join(circom, "circuit.zkey"), *vk = slurp(circom, "verification_key.json").data, message[200];
    file zkey = slurp(circom, "circuit.zkey"), wtns = slurp(circom, "witness.wtns");
    unsigned long long proof_room, signals_room, from_file;
    groth16_proof_size(&proof_room);
    CHECK(groth16_public_size_for_zkey_buf(zkey.data, zkey.size, &signals_room, NULL, 0) == PROVER_OK);
    CHECK(groth16_public_size_for_zkey_file(path, &from_file, NULL, 0) == PROVER_OK && from_file == signals_room);

    void *provers[2];
    CHECK(groth16_prover_create(provers, wtns.data, wtns.size, message, sizeof message) == PROVER_ERROR && strstr(message, "witness"));
    CHECK(groth16_prover_create(&provers[0], zkey.data, zkey.size, NULL, 0) == PROVER_OK);
    CHECK(groth16_prover_create_zkey_file(&provers[1], path, NULL, 0) == PROVER_OK);
    char *proof = malloc(proof_room), *signals = malloc(signals_room);
    for (int way = 0; way < 4; way++) {
        unsigned long long proof_size = proof_room, signals_size = signals_room;
#define REST wtns.data, wtns.size, proof, &proof_size, signals, &signals_size, message, sizeof message
        int code = way < 2    ? groth16_prover_prove(provers[way], REST)
                   : way == 2 ? groth16_prover(zkey.data, zkey.size, REST)
                              : groth16_prover_zkey_file(path, REST);
        CHECK(code == PROVER_OK && proof_size == strlen(proof) && signals_size == strlen(signals));
        CHECK(groth16_verify(proof, signals, vk, NULL, 0) == VERIFIER_VALID_PROOF);
    }
    printf("%s\n%s\n", proof, signals);

    unsigned long long proof_size = 1, signals_size = signals_room;
    CHECK(groth16_prover_prove(provers[0], REST) == PROVER_ERROR_SHORT_BUFFER && proof_size > 1);
    signals[3] ^= 1;
    CHECK(groth16_verify(proof, signals, vk, NULL, 0) == VERIFIER_INVALID_PROOF);
    CHECK(groth16_verify(NULL, signals, vk, message, 10) == VERIFIER_ERROR && !strcmp(message, "the proof"));
    groth16_prover_destroy(provers[0]);
    groth16_prover_destroy(provers[1]);
    CHECK(groth16_prover_prove(provers[0], REST) == PROVER_ERROR && strstr(message, "destroyed"));
}

// Rust gives an empty slice its alignment for an address. These calls come first,
// since Go looks at such a pointer only while a thread's stack still has to grow.
static void empty_slices(void) {
    file zkey = slurp(circom, "circuit.zkey"), wtns = slurp(circom, "witness.wtns");
    char *none = (char *)1, message[200];
    unsigned long long proof_size = 0, signals_size = 0;
    CHECK(groth16_prover(zkey.data, zkey.size, none, 0, none, &proof_size, none, &signals_size, message, sizeof message) == PROVER_ERROR);
    CHECK(strstr(message, "it is empty"));
    CHECK(groth16_prover(zkey.data, zkey.size, wtns.data, wtns.size, none, &proof_size, none, &signals_size, none, 0) ==
          PROVER_ERROR_SHORT_BUFFER);

    provegraph_srs srs;
    void *nothing = (void *)8;
    CHECK(succeeds(create_SRS(&srs, join(bellman, "circuit.params"), false)));
    CHECK(fails(generate_groth16_proofs_c(nothing, 0, nothing, nothing, nothing, &srs), PROVEGRAPH_BAD_INPUT, "not 0"));
    drop_SRS(&srs);
}

int main(int argc, char **argv) {
    bellman = argv[1];
    if (argc == 2) {
        provegraph_srs srs;
        provegraph_error e = create_SRS(&srs, join(bellman, "circuit.params"), false);
        printf("%d %s\n", e.code, e.code ? e.message : "");
        return 0;
    }
    circom = argv[2];
    empty_slices();
    supraseal();
    rapidsnark();
    return 0;
}
