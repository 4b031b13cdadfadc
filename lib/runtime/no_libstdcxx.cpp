// Part of the static library, which a C program has to be able to link. Without optimisation,
// std::string_view::starts_with mentions a function that it never calls: the one that throws
// std::out_of_range.
__asm__(".weak _ZSt24__throw_out_of_range_fmtPKcz");
