/* Uses every kind of function in the header of everything.mote. The argument names the part to run. */
#include "everything.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == MOTE_OK)
#define FAILS(call, status, text) CHECK((call) == (status) && strstr(everything_last_error(), text))
#define REFUSED(call, text) FAILS(call, MOTE_INVALID_ARGUMENT, text)
#define EQUALS(array, type, ...)                                                                             \
  CHECK(memcmp(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})) == 0)

static everything_program *p;
static char printed[100];
static MoteStatus statusInCallback;

static void check(bool holds, int line) {
  if (!holds) {
    fprintf(stderr, "line %d fails; the last error is: %s\n", line, everything_last_error());
    exit(1);
  }
}

static void remember(void *context, const char *line) {
  strcpy(context, line);
  statusInCallback = everything_init(p);
}

static bool reports(const char *line) {
  return everything_report(p) == MOTE_OK && strcmp(printed, line) == 0;
}

static void kernels(void) {
  int64_t sum;
  double product[2];
  bool first = false;
  float half;
  OK(everything_mix(p, -1, 1LL << 40, 3, (double[]){1, 2, 3, 4}, (bool[]){true, false}, &sum, product, &first,
                    &half));
  CHECK(sum == (1LL << 40) - 1 && first && half == 1.5f);
  EQUALS(product, double, 21, 43);
  OK(everything_mix(p, 0, 0, 5, (double[4]){0}, (bool[]){true, true}, NULL, NULL, &first, &half));
  CHECK(!first && half == 2.5f);
  REFUSED(everything_mix(p, 0, 0, 0, NULL, (bool[2]){0}, NULL, NULL, NULL, NULL),
          "`m` of kernel `mix` is null");
  REFUSED(everything_init(NULL), "the program is null");
}

static void printing(void) {
  CHECK(reports("6 1 1 0 0.5 2 1"));
  REFUSED(statusInCallback, "in a call already");
}

static double drawWith(uint64_t seed) {
  everything_program *other;
  double number;
  OK(everything_create(&(MoteOptions){.threads = 1, .seed = seed}, &other));
  OK(everything_draw(other, &number));
  everything_destroy(other);
  return number;
}

static void seeds(void) { CHECK(drawWith(1) == drawWith(1) && drawWith(1) != drawWith(2)); }

static void sets(void) {
  size_t count;
  int32_t ids[2];
  float x[6];
  bool wet[3];
  OK(everything_dust_read_x(p, x, 6));
  EQUALS(x, float, 0, 10, 1, 10, 2, 10);
  OK(everything_dust_read_wet(p, wet, 3));
  EQUALS(wet, bool, false, true, false);
  OK(everything_drop(p, 0));
  OK(everything_dust_count(p, &count));
  CHECK(count == 2);
  OK(everything_dust_ids(p, ids, 2));
  EQUALS(ids, int32_t, 1, 2);
  REFUSED(everything_dust_read_x(p, x, 6), "`dust.x` has 4 numbers, but the array's length is 6");
  REFUSED(everything_dust_ids(p, ids, 1), "has 2 numbers");
  REFUSED(everything_dust_write_x(p, x, 2), "has 4 numbers");
  REFUSED(everything_dust_write_x(p, NULL, 4), "is null");
  OK(everything_dust_write_mass(p, (double[]){30, 40}, 2));
  OK(everything_dust_write_wet(p, (bool[]){true, true}, 2));
  OK(everything_dust_read_wet(p, wet, 2));
  EQUALS(wet, bool, true, true);
  CHECK(reports("70 2 1 0 0.5 2 1"));
}

static void emitting(void) {
  int32_t first;
  int64_t tags[5];
  everything_dust_batch batch = {.count = 2, .tag_values = (int64_t[]){-1, 1LL << 50}, .tag_length = 1};
  REFUSED(everything_dust_emit(p, batch, &first), "`dust.tag` has 2 numbers");
  batch.tag_length = 2;
  OK(everything_dust_emit(p, batch, &first));
  CHECK(first == 3);
  OK(everything_dust_read_tag(p, tags, 5));
  EQUALS(tags, int64_t, 0, 0, 0, -1, 1LL << 50);
  OK(everything_dust_emit(p, (everything_dust_batch){.count = 0}, NULL));
  REFUSED(everything_dust_emit(p, (everything_dust_batch){.count = SIZE_MAX}, NULL), "too few ids");
  CHECK(reports("10 1 1 0 0.5 2 1"));
}

static void denseGrids(void) {
  size_t count;
  int64_t origin[2], shape[2];
  float t[6];
  OK(everything_heat_count(p, &count));
  OK(everything_heat_bounds(p, origin, shape));
  CHECK(count == 6 && origin[0] == -1 && origin[1] == 0 && shape[0] == 2 && shape[1] == 3);
  OK(everything_heat_read_t(p, t, 6));
  EQUALS(t, float, -10, -9, -8, 0, 1, 2);
  t[4] = 55;
  REFUSED(everything_heat_write_t(p, t, 5), "`heat.t` has 6 numbers");
  OK(everything_heat_write_t(p, t, 6));
  CHECK(reports("6 1 55 0 0.5 2 1"));
}

static void sparseGrids(void) {
  size_t count;
  int32_t indices[4], density[4];
  OK(everything_smoke_write_density(p, NULL, 0, NULL, 0));
  REFUSED(everything_smoke_write_density(p, (int32_t[]){7, 8, 9}, 3, (int32_t[]){3, 4}, 2), "has 2 indices");
  REFUSED(everything_smoke_write_density(p, (int32_t[]){INT32_MAX, 8}, 2, (int32_t[]){3, 4}, 2), "smoke");
  REFUSED(everything_smoke_write_density(p, (int32_t[]){0, (1 << 30) + 1}, 2, (int32_t[]){3, 4}, 2), "2^30");
  OK(everything_smoke_write_density(p, (int32_t[]){7, 8}, 2, (int32_t[]){3, 4}, 2));
  OK(everything_smoke_count(p, &count));
  CHECK(count == 2);
  OK(everything_smoke_indices(p, indices, 4));
  EQUALS(indices, int32_t, -5, 100, 7, 8);
  OK(everything_smoke_read_density(p, density, 4));
  EQUALS(density, int32_t, 1, 2, 3, 4);
  CHECK(reports("6 1 1 4 0.5 2 1"));
}

static void globals(void) {
  double time;
  float wind[2];
  bool calm = false;
  OK(everything_read_wind(p, wind));
  EQUALS(wind, float, 1, 2);
  OK(everything_read_calm(p, &calm));
  CHECK(calm);
  OK(everything_write_time(p, 2.5));
  OK(everything_write_wind(p, (float[]){8, 9}));
  OK(everything_write_calm(p, false));
  OK(everything_read_time(p, &time));
  CHECK(time == 2.5 && reports("6 1 1 0 2.5 9 0"));
}

static void errors(void) {
  float t[6];
  OK(everything_heat_read_t(p, t, 6));
  FAILS(everything_peek(p, 9, t), MOTE_RUN_ERROR, "everything.mote:30:");
  CHECK(strstr(everything_last_error(), "everything.mote:31:38: called from here") != NULL);
  FAILS(everything_heat_read_t(p, t, 6), MOTE_RUN_ERROR, "call `init`");
  OK(everything_init(p));
  OK(everything_peek(p, -1, t));
  CHECK(t[0] == -10);
}

static void checkpoints(void) {
  double time, before, after;
  OK(everything_write_time(p, 4));
  OK(everything_save_checkpoint(p, "state.ckpt"));
  OK(everything_draw(p, &before));
  CHECK(everything_peek(p, 9, NULL) == MOTE_RUN_ERROR);
  OK(everything_load_checkpoint(p, "state.ckpt"));
  OK(everything_draw(p, &after));
  FAILS(everything_load_checkpoint(p, "absent.ckpt"), MOTE_SYSTEM_ERROR, "absent.ckpt");
  FAILS(everything_save_checkpoint(p, "state.ckpt/inner"), MOTE_SYSTEM_ERROR, "state.ckpt");
  OK(everything_read_time(p, &time));
  CHECK(time == 4 && before == after);
}

static void startingAgain(void) {
  float t;
  OK(everything_write_time(p, 4));
  OK(everything_dust_emit(p, (everything_dust_batch){.count = 2}, NULL));
  OK(everything_init(p));
  CHECK(reports("6 1 1 0 4.0 2 1"));
  CHECK(everything_peek(p, 9, &t) == MOTE_RUN_ERROR);
  OK(everything_write_calm(p, false));
  OK(everything_init(p));
  CHECK(reports("6 1 1 0 4.0 2 0"));
}

static void savingNan(void) {
  double time;
  OK(everything_save_checkpoint(p, "state.ckpt"));
  OK(everything_write_time(p, NAN));
  FAILS(everything_save_checkpoint(p, "state.ckpt"), MOTE_SYSTEM_ERROR, "the global `time` is NaN");
  OK(everything_allow_nan(p, true));
  OK(everything_save_checkpoint(p, "nan.ckpt"));
  OK(everything_load_checkpoint(p, "state.ckpt"));
  OK(everything_read_time(p, &time));
  CHECK(time == 0.5);
}

int main(int argc, char **argv) {
#define PART(name)                                                                                           \
  {                                                                                                          \
    #name, name                                                                                              \
  }
  const struct {
    const char *name;
    void (*run)(void);
  } parts[] = {PART(kernels),  PART(printing),    PART(seeds),         PART(sets),
               PART(emitting), PART(denseGrids),  PART(sparseGrids),   PART(globals),
               PART(errors),   PART(checkpoints), PART(startingAgain), PART(savingNan)};
  OK(everything_create(&(MoteOptions){.threads = 2, .print = remember, .context = printed}, &p));
  OK(everything_init(p));
  for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i)
    if (argc == 2 && strcmp(argv[1], parts[i].name) == 0) {
      parts[i].run();
      puts("passed");
    }
  everything_destroy(p);
  return 0;
}
