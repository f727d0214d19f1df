from gandalf.service.notifications.email import publish


def test_any_text_makes_a_subject_that_sns_takes(service, emails):
    publish(service, "Déploiement\r\nBcc: x\x00" + "y" * 200, "Bloqué")
    (email,) = emails
    assert email["Subject"] == ("Déploiement Bcc: x " + "y" * 200)[:99]
    assert (email["To"], email.get_content()) == ("admin@localhost", "Bloqué\n")
