#include "callbacks.h"
#include "reactor.h"

#include <cstdarg>
#include <cstdio>
#include <cstring>

struct bell_ {
  ring_fn on_ring;
  void* user;
  void (*destroy)(void*);
};
static struct bell_ bells_[4];
static int bell_count_;
bell* bell_new(void) {
  struct bell_* made = &bells_[bell_count_++ % 4];
  memset(made, 0, sizeof *made);
  return (bell*)made;
}
void bell_free(bell* b) { (void)b; }
void bell_set_handler(bell* b, ring_fn on_ring, void* user) {
  ((struct bell_*)b)->on_ring = on_ring;
  ((struct bell_*)b)->user = user;
}
void bell_connect(bell* b, ring_fn on_ring, void* user, void (*destroy)(void*)) {
  struct bell_ connected = {on_ring, user, destroy};
  *(struct bell_*)b = connected;
}
void bell_disconnect(bell* b) { ((struct bell_*)b)->destroy(((struct bell_*)b)->user); }
int bell_has_handler(bell* b, ring_fn on_ring) { return ((struct bell_*)b)->on_ring == on_ring; }
void bell_ring(bell* b, int times) {
  if (((struct bell_*)b)->on_ring) ((struct bell_*)b)->on_ring(((struct bell_*)b)->user, times);
}

static hook_fn hooks_[2];
static int negated_(int value) { return -value; }
void install(int slot, hook_fn hook) { hooks_[slot & 1] = hook; }
hook_fn installed(int slot) { return slot < 0 ? negated_ : hooks_[slot & 1]; }
int run_slot(int slot, int value) { return hooks_[slot & 1](value); }
int apply(hook_fn hook, int value) { return hook(value); }
double midpoint(const integrand* f, double a, double b) { return f->f((a + b) / 2, f->params) * (b - a); }
double apply_wide(wide_fn f) {
  struct span3 given = {8, 9, 10};
  return f(1, 2, 3, 4, 5, 6, 7, given, 11, 12, 13).z;
}
int each_row(int (*row)(void*, int, char**, char**), void* data) {
  char one[] = "1", a[] = "a", b[] = "b";
  char *values[] = {one, NULL}, *names[] = {a, b};
  return row(data, 2, values, names);
}
void each_tag(void (*start)(void* user, const char* text, int len, const char** attributes)) {
  const char* attributes[] = {"k", "v", NULL};
  start(NULL, "shelf", 3, attributes);
}
double minimise(double (*f)(unsigned n, const double* x, double* gradient, void* data), void* data) {
  double x[] = {1, 2}, gradient[] = {0, 0};
  const double value = f(2, x, gradient, data);
  return value + gradient[1];
}
int each_chunk(int (*fill)(void* data, unsigned char* buffer, size_t size, size_t* size_read), void* data) {
  unsigned char buffer[4] = {0};
  size_t size = 0;
  return fill(data, buffer, 4, &size) * 1000 + (int)size * 100 + buffer[1];
}
void each_warning(void (*warn)(void* user, const char* format, ...), void* user) {
  warn(user, "%d of %s at %.1f", 3, "ten", 2.5);
}

static const char* label_;
static text_destructor label_destructor_;
int label_set(const char* text, int size, text_destructor done) {
  return label_ = text, label_destructor_ = done, size;
}
const char* label_get(void) { return label_destructor_ == COPY_TEXT ? "copied" : label_; }
void label_drop(void) { label_destructor_((void*)label_); }

static char printed_[64];
int note_printf(int level, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int size = vsnprintf(printed_, sizeof printed_, format, values);
  va_end(values);
  return level + size;
}
const char* noted(void) { return printed_; }
int note_unpack(const char* format, ...) { return *format; }
char overlap(int a, int b) { return a == b; }
char first_letter(const char* text) { return text[0]; }
void label_style(char is_bold) { snprintf(printed_, sizeof printed_, "%d", is_bold); }
int each_piece(const char* (*next)(void*, size_t*), void* user) {
  int sum = 0;
  size_t size;
  while (const char* piece = next(user, &size)) sum += piece[size - 1];
  return sum;
}
double apply_slope(slope_fn slope) {
  double y[] = {1, 2}, dydt[2];
  return slope(y, dydt), dydt[1];
}
long microseconds(const struct timeval* delay) { return delay->tv_sec * 1000000 + delay->tv_usec; }
void each_system(void (*f)(unsigned, double*, unsigned, const double*, double*)) {
  double result[1], x[] = {1, 2}, gradient[2];
  f(1, result, 2, x, gradient);
}
void* bell_hook(bell* b, ring_fn on_ring, void* user) { return bell_set_handler(b, on_ring, user), user; }
double at_zero(const integrand* f, void* user_data) { return f->f(0, user_data); }
void each_element(void (*start)(const markup_char*, const markup_char**)) {
  const markup_char name[] = "a", key[] = "k", *attributes[] = {key, nullptr};
  start(name, attributes);
}
bell* bell_create(ring_fn on_ring, void* user) {
  bell* made = bell_new();
  return bell_set_handler(made, on_ring, user), made;
}
bell* bell_latest(void) { return (bell*)&bells_[(bell_count_ - 1) % 4]; }
void each_bell(void (*visit)(bell*)) {
  struct bell_ temporary = {};
  visit((bell*)&temporary);
}
size_t slot_address(int slot) { return (size_t)hooks_[slot & 1]; }
int apply_twice(hook_fn hook) {
  const int first = hook(1);
  return first + hook(2);
}

void reactor_submit(reactor* r, errand* e, void (*done)(errand*)) {
  e->done = done, e->later = r->errands;
  r->errands = e;
}
slice slice_init(char* base, unsigned long len) { return {base, len}; }
void reactor_read(reactor* r, errand* e, const slice[], unsigned, void (*done)(errand*)) { reactor_submit(r, e, done); }
void reactor_random(reactor* r, errand* e, void*, unsigned long, void (*done)(errand*)) { reactor_submit(r, e, done); }
int errand_note(const slice*) { return 0; }
void chime_init(reactor* r, chime* c) {
  c->reactor = r, c->later = r->chimes;
  r->chimes = c;
}
void chime_start(chime* c, void (*ring)(chime*)) { c->ring = ring; }
void reactor_run(reactor* r) {
  for (errand* e = r->errands; e; e = e->later) e->done(e);
  for (chime* c = r->chimes; c; c = c->later) c->ring(c);
}

bead* beads_new(int count) { return count ? new bead{count, beads_new(count - 1)} : nullptr; }
void beads_free_all(bead* first) {
  if (first->next) beads_free_all(first->next);
  delete first;
}
void bead_free(bead* one) { delete one; }
