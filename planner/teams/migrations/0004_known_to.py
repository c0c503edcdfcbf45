from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def name_issuers(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    tokens = apps.get_model("teams", "Token").objects.using(editor.connection.alias)
    hands: dict[int | None, set[int]] = {None: set()}
    for token in tokens.order_by("pk"):  # a parent is older than its children
        hands[token.pk] = hands[token.parent_id] | {token.user_id, token.issued_by_id} - {None}
        if others := hands[token.pk] - {token.user_id}:
            tokens.filter(pk=token.pk).update(known_to=sorted(others))


class Migration(migrations.Migration):
    dependencies = [("teams", "0003_keep_access")]

    operations = [
        migrations.AddField(
            model_name="token",
            name="known_to",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="The ids of others who may have seen its secret.",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="password_known_to",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="The ids of others who may have set the password.",
            ),
        ),
        migrations.RunPython(name_issuers, migrations.RunPython.noop),
    ]
