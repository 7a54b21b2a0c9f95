// Shuffles, votes, matches and reductions, by the whole warp and by groups of its lanes.
#include "rows.cuh"

#define SHUFFLE(MODE)                                                              \
  ROW(64, "shfl.sync" MODE ".b32",                                                 \
      ".reg .pred p; .reg .b32 v, f; shfl.sync" MODE ".b32 v|p, %1, %2, %3, -1; "  \
      "selp.u32 f, 1, 0, p; mov.b64 %0, {v, f};",                                  \
      IN(32, w.a), IN(32, amount(step, 0)), IN(32, noise(step, 21)))

#define ON_PREDICATE(NAME, LABEL, TEXT, MASK) \
  ROW(32, NAME LABEL, PREDICATES("%1") NAME TEXT, IN(32, votes), IN(32, MASK))
#define VOTE(NAME, LABEL, MASK) ON_PREDICATE(NAME, LABEL, " p, q, %2;" BOTH_PREDICATES, MASK)
#define AMONG(BITS, NAME, LABEL, VALUE, MASK) \
  ROW(32, NAME LABEL, NAME " %0, %1, %2;", IN(BITS, VALUE), IN(32, MASK))
#define MATCH(BITS, LABEL, MASK)                                        \
  AMONG(BITS, "match.any.sync.b" #BITS, LABEL, few << (BITS - 2), MASK) \
  ROW(32, "match.all.sync.b" #BITS LABEL,                               \
      ".reg .pred p; match.all.sync.b" #BITS " %0|p, %1, %2; "          \
      "@p not.b32 %0, %0; @p add.u32 %0, %0, 7;",                       \
      IN(BITS, few << (BITS - 2)), IN(32, MASK))
#define REDUCE(LABEL, MASK, TYPE)                         \
  AMONG(32, "redux.sync.add" TYPE "32", LABEL, w.a, MASK) \
  AMONG(32, "redux.sync.min" TYPE "32", LABEL, w.a, MASK) \
  AMONG(32, "redux.sync.max" TYPE "32", LABEL, w.a, MASK)

#define GROUP(LABEL, MASK)                                                                                  \
  VOTE("vote.sync.all.pred", LABEL, MASK) VOTE("vote.sync.any.pred", LABEL, MASK)                           \
  VOTE("vote.sync.uni.pred", LABEL, MASK) ON_PREDICATE("vote.sync.ballot.b32", LABEL, " %0, !q, %2;", MASK) \
  MATCH(32, LABEL, MASK) MATCH(64, LABEL, MASK) SIGNS(REDUCE, LABEL, MASK)                                  \
  AMONG(32, "redux.sync.and.b32", LABEL, w.a | w.b, MASK)                                                   \
  AMONG(32, "redux.sync.or.b32", LABEL, w.a & w.b, MASK)                                                    \
  AMONG(32, "redux.sync.xor.b32", LABEL, w.a, MASK)

#define SPECIAL(NAME) ROW(32, "mov " NAME, "mov.u32 %0, %%" NAME ";", IN(32, 0))

KERNEL(warp_forms) {
  const Sample w = integers(32, step);
  const u32 votes = step % 4 == 0 ? 0 : step % 4 == 1 ? ~0u : w.a;
  const u64 few = step % 2 ? w.c % 4 : threadIdx.x / 16;
  // Two groups that differ from step to step, and that every lane agrees on.
  const u32 split = (step + 1) * 0x9e3779b9, group = split >> threadIdx.x & 1 ? split : ~split;
  SHUFFLE(".up") SHUFFLE(".down") SHUFFLE(".bfly") SHUFFLE(".idx")
  GROUP("", ~0u) GROUP(" (groups)", group)
  ON_PREDICATE("bar.red.popc.u32", "", " %0, 0, q;", 0)
  ON_PREDICATE("bar.red.and.pred", "", " p, 1, !q;" BOTH_PREDICATES, 0)
  ON_PREDICATE("barrier.red.or.pred", "", " p, 2, 32, q;" BOTH_PREDICATES, 0)
  SPECIAL("laneid") SPECIAL("lanemask_eq") SPECIAL("lanemask_lt")
  SPECIAL("lanemask_le") SPECIAL("lanemask_gt") SPECIAL("lanemask_ge")
}
