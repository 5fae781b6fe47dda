// Whether this translation unit sees everything that can give a value to a declaration.
#pragma once

#include "rewriter/sites/ProgramIndex.h"

namespace memcuda {

bool seesAllCalls(const ProgramIndex &index, const clang::FunctionDecl &function);
bool seesAllWrites(const clang::VarDecl &variable);
bool seesAllWrites(const clang::FieldDecl &field);

} // namespace memcuda
