#include "backend/types/list.h"

#include <deque>

#include "tests/backend/types/model_test.h"

namespace seawall::backend {
namespace {

using Model = std::deque<std::string>;
using ListTest = ModelTest;

Model contents(const List& list, bool reverse) {
  Model elements;
  list.walk(reverse ? list.size() - 1 : 0, reverse, [&](std::string_view element) {
    elements.emplace(reverse ? elements.begin() : elements.end(), element);
    return true;
  });
  return elements;
}

size_t remove_from(Model& model, const std::string& element, End from, size_t limit) {
  if (from == End::back) std::reverse(model.begin(), model.end());
  size_t removed = 0;
  std::erase_if(model,
                [&](auto& other) { return other == element && removed < limit && ++removed; });
  if (from == End::back) std::reverse(model.begin(), model.end());
  return removed;
}

TEST_F(ListTest, AgreesWithADeque) {
  for (const size_t longest : {0, 300, 20000}) {
    List list;
    Model model;
    for (int step = 0; step < 8000; ++step) {
      const std::string element = text(40, longest);
      const End end = below(2) == 0 ? End::front : End::back;
      const size_t index = model.empty() ? 0 : below(model.size());
      const size_t choice = model.empty() ? 0 : below(1000);
      if (choice < (step < 6000 ? 600 : 100)) {
        list.push(end, element);
        model.insert(end == End::front ? model.begin() : model.end(), element);
      } else if (choice < 800) {
        ASSERT_EQ(list.peek(end), end == End::front ? model.front() : model.back());
        list.pop(end);
        end == End::front ? model.pop_front() : model.pop_back();
      } else if (choice < 890) {
        list.insert(index, element);
        model.insert(model.begin() + index, element);
      } else if (choice < 990) {
        ASSERT_EQ(list.at(index), model[index]);
        list.replace(index, element);
        model[index] = element;
      } else if (choice < 999) {
        const size_t limit = below(4) == 0 ? SIZE_MAX : 1 + below(5);
        ASSERT_EQ(list.remove(element, end, limit), remove_from(model, element, end, limit));
      } else {
        list.trim(end, index);
        const auto first = end == End::front ? model.begin() : model.end() - index;
        model.erase(first, first + index);
      }
      ASSERT_EQ(list.size(), model.size());
      if (step % 400 != 0) continue;
      ASSERT_EQ(contents(list, true), model);
      ASSERT_EQ(contents(list.clone(), false), model);
    }
  }
}

TEST_F(ListTest, SpendsLittleBeyondItsElementsAndGivesRoomBack) {
  const size_t before = memory::used();
  List list;
  for (int i = 0; i < 100000; ++i) list.push(End::back, "ten bytes.");
  EXPECT_LT(memory::used() - before, 100000 * 12.5);
  list.trim(End::front, 99999);
  EXPECT_LT(memory::used() - before, 400);
}

}  // namespace
}  // namespace seawall::backend
