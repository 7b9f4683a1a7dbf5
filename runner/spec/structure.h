// The rules that concern a whole section, or the order of sections.
#ifndef PTXRUN_SPEC_STRUCTURE_H
#define PTXRUN_SPEC_STRUCTURE_H

#include "spec/spec.h"

bool structure_check(const Spec *spec, Error *error);

#endif
