#include "engine/support/activity.hpp"

namespace graphspec {
namespace {

thread_local ActivityListener activityListener = nullptr;

} // namespace

void announce(std::string_view doing, std::string_view subject) {
  if (activityListener != nullptr) {
    activityListener(doing, subject);
  }
}

void listenToActivity(ActivityListener listener) { activityListener = listener; }

} // namespace graphspec
