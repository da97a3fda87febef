// gcc gives no mangled name to a function that is private to its file, so only its place in DWARF tells its
// namespace.
#include <cstdlib>

namespace outer
{
static inline int helper(int value)
{
    return rand() + value;
}

struct Cart {
    static int total(int value);
};

int Cart::total(int value)
{
    auto add = [value](int more) { return rand() + value + more; };
    return add(1) * rand();
}
} // namespace outer

int main(int argc, char **)
{
    return outer::helper(argc) * rand();
}
