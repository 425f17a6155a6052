/* Structs that a library links up: into its own lists, and to each other. */
#pragma once

extern "C" {

struct errand;
struct chime;
struct reactor {
  struct errand* errands;
  struct chime* chimes;
};
struct errand {
  int number;
  void (*done)(struct errand*);
  struct errand* later;
};
struct chime {
  int number;
  struct reactor* reactor;
  void (*ring)(struct chime*);
  struct chime* later;
};

void reactor_submit(struct reactor* r, struct errand* e, void (*done)(struct errand*));
struct slice {
  char* base;
  unsigned long len;
};
struct slice slice_init(char* base, unsigned long len);
void reactor_read(struct reactor* r, struct errand* e, const struct slice slices[], unsigned nslices,
                  void (*done)(struct errand*));
void reactor_random(struct reactor* r, struct errand* e, void* data, unsigned long size, void (*done)(struct errand*));
struct line {
  struct errand* current;
  void (*done)(struct errand*);
};
int errand_note(const struct slice* options);
inline void line_begin(struct line* l, struct errand* e, void (*done)(struct errand*), const struct slice* options) {
  l->current = e;
  l->done = done;
  errand_note(options);
}
inline void line_finish(struct line* l) { l->done(l->current); }
void chime_init(struct reactor* r, struct chime* c);
void chime_start(struct chime* c, void (*ring)(struct chime*));
void reactor_run(struct reactor* r);

struct bead {
  int number;
  struct bead* next;
};
struct bead* beads_new(int count);
void beads_free_all(struct bead* first);
void bead_free(struct bead* one);
}
