"""Each add-on's own admin class."""

import nested_admin
from django.contrib import admin
from guardian.admin import GuardedModelAdmin
from import_export.admin import ExportActionMixin, ImportExportModelAdmin
from mptt.admin import DraggableMPTTAdmin
from parler.admin import TranslatableAdmin
from polymorphic.admin import PolymorphicChildModelAdmin, PolymorphicParentModelAdmin
from reversion.admin import VersionAdmin
from simple_history.admin import SimpleHistoryAdmin
from solo.admin import SingletonModelAdmin

from . import models

admin.site.register(models.Versioned, VersionAdmin, search_fields=["name"])
admin.site.register(models.Remembered, SimpleHistoryAdmin)
admin.site.register(models.Guarded, GuardedModelAdmin)
admin.site.register(models.Branch, DraggableMPTTAdmin)
admin.site.register(models.Animal, PolymorphicParentModelAdmin, child_models=[models.Dog])
admin.site.register(models.Dog, PolymorphicChildModelAdmin, show_in_index=True)
admin.site.register(models.Translated, TranslatableAdmin)
admin.site.register(models.Priced, list_display=["name", "price"])
admin.site.register(models.Setup, SingletonModelAdmin)


@admin.register(models.Exported)
class ExportedAdmin(ExportActionMixin, ImportExportModelAdmin):
    list_display = ("name", "published")


class Items(nested_admin.NestedTabularInline):
    model, extra = models.Item, 0


class Sections(nested_admin.NestedStackedInline):
    model, extra, inlines = models.Section, 0, (Items,)


@admin.register(models.Book)
class BookAdmin(nested_admin.NestedModelAdmin):
    inlines, filter_horizontal, autocomplete_fields = (Sections,), ("keywords",), ("source",)

    def get_prepopulated_fields(self, request, obj=None):
        return {"slug": ["name"]}
